"""Logs, metrics and traces. All three hold ids, counts and codes, and never people's words or tokens."""
