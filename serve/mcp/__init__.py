"""The MCP server. Only `commands` may be imported without paying for the SDK."""
