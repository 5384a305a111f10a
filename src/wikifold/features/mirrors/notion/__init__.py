"""The Notion mirror: one database for each wiki, written one way."""
