"""Answering a question from a wiki, with citations."""
