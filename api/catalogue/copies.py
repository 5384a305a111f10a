"""Backups and mirrors."""

from wikifold.api.operation import Operation

OPERATIONS: list[Operation] = []
