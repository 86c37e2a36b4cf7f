"""Typed entries: the series that users and tools keep of their own."""
