"""Ways out: search, MCP and the console."""
