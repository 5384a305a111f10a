"""A wiki as files: the formats of an export, and what a synced folder and the service tell each other."""
