"""Temporal activities: thin adapters from the workflows to the librarian, the Dream Cycle and scheduled jobs.

Workflows import them, to call them by reference. So they are handed what does the work, and import only its type.
"""
