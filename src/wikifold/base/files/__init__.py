"""Reading people's files: encodings, folders and archives."""
