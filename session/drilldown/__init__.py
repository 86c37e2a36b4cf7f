"""Looks into one session: `episodic extract`."""
