"""Links and typed relations between the pages of a wiki."""
