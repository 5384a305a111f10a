"""Pages, and the statements that their blocks carry."""
