"""Every operation that the service offers. The MCP tools and the REST routes are both made from this list."""

from wikifold.api.catalogue import copies, dream, insight, people, vault, wiki

OPERATIONS = [operation for part in (wiki, dream, insight, vault, copies, people) for operation in part.OPERATIONS]
