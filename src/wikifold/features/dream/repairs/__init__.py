"""A finding's plan: its edits, their check, and their commit."""
