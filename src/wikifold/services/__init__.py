"""The database, search and settings as one object, and the context of a request."""
