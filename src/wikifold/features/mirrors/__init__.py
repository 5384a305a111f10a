"""Copies of a wiki in other services, kept up to date."""
