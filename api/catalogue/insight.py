"""The graph, health and statistics."""

from wikifold.api.operation import Operation
from wikifold.graph import operations as graph
from wikifold.health import operations as health

OPERATIONS = [
    Operation(graph.get_neighbours, "GET", "/pages/{page_id}/neighbours", tool="upkeep"),
    Operation(graph.get_graph, "GET", "/wikis/{wiki}/graph.json", tool="never"),  # too large for an agent's context
    Operation(health.get_wiki_health, "GET", "/wikis/{wiki}/health", tool="upkeep"),
    Operation(health.get_service_health, "GET", "/health", tool="upkeep"),
]
