"""Schedules, and what the Dream Cycle finds and does."""
