"""Recurring jobs: when they run, and how their last run went."""
