"""Features that stand on the domain and the librarian. None imports another."""
