"""Health checks and statistics, for a wiki and for the service."""
