"""Forgetting a transcript or a text: its words leave the pages, their history, and every file."""
