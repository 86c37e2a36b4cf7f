"""Ways in for other programs: the MCP server, the web console, clients' settings, and the status report."""
