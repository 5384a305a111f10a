"""`wikifold check`: whether the stored data keeps the promises."""
