"""`episodic serve`: MCP over HTTP, and the web console."""
