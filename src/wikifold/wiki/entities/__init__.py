"""The entity registry, by which one thing has one name."""
