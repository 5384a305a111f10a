"""The files of a folder: how each kind is named, written and read."""
