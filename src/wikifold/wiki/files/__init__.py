"""A wiki as files: the formats of an export, and the messages between a synced folder and the service."""
