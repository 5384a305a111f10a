"""The graph, health and statistics."""

from wikifold.api.operation import Operation

OPERATIONS: list[Operation] = []
