"""Conversations: how they arrive, grow and are read back."""
