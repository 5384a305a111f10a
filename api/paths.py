"""Where the two APIs are."""

MCP_PATH = "/mcp"
PREFIX = "/api/v1"
OPENAPI_PATH = f"{PREFIX}/openapi.json"
