"""The audit: a model reads changed pages next to similar statements that search finds elsewhere."""
