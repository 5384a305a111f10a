"""The kinds of edit, each with its schema, its check and its effect. `plan.py` lists them, in order."""
