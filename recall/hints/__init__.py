"""Hints: short records of the past that a hook hands to an agent at the moment when they apply."""
