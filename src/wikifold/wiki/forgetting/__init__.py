"""Forgetting a transcript: its words leave the pages, their history, and every file."""
