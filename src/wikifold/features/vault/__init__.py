"""A wiki as a folder of Markdown files: export, import and sync."""
