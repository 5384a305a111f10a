"""A plan of edits: its schema, its checker and its commit."""
