"""`wikifold check`: verifies that the stored data keeps its invariants."""
