"""Taking a folder's files into a wiki."""
