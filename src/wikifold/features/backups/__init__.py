"""Backing up the whole installation, and restoring it."""
