"""Importing: from the files that people have to the conversations in them."""
