"""Pausing, and forgetting."""
