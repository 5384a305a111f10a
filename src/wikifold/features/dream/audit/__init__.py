"""The audit: a model reads what has changed beside what search finds to be like it."""
