"""Calling a model: choosing it, token budgets, spending, and backing off."""
