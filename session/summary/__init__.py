"""Has a model summarize a session."""
