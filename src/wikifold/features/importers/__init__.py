"""Reads conversations from people's files: chat exports, session logs, captions and plain text."""
