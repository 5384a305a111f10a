"""Calling a model: running an agent, its errors, token budgets, spending, and backing off."""
