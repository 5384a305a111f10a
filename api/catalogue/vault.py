"""Markdown folders."""

from wikifold.api.operation import Operation

OPERATIONS: list[Operation] = []
