"""The graph, health and statistics."""

from wikifold.api.operation import Operation
from wikifold.graph import operations as graph

OPERATIONS = [
    Operation(graph.get_neighbours, "GET", "/pages/{page_id}/neighbours", tool="upkeep"),
    Operation(graph.get_graph, "GET", "/wikis/{wiki}/graph.json", tool="never"),  # too large for an agent's context
]
