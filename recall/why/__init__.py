"""Traces code to the sessions that wrote it."""
