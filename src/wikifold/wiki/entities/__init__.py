"""The entity registry, which gives each person or thing one name."""
