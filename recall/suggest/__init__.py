"""Workflows that recur across sessions and activity."""
