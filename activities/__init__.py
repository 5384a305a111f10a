"""Temporal activities: thin adapters from the workflows to the librarian, the Dream Cycle and scheduled jobs."""
