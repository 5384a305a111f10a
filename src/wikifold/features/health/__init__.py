"""Whether a wiki and the service are well, and how large they are."""
