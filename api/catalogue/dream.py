"""The Dream Cycle, its findings, and entities."""

from wikifold.api.operation import Operation

OPERATIONS: list[Operation] = []
