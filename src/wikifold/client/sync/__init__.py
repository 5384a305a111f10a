"""Folder export and sync on the CLI's side, where the folder is. It loads no database code."""
