"""Agents' transcripts, turned into episodes."""
