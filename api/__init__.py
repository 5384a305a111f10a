"""REST and MCP over the operations. No SQL and no rules live here."""
