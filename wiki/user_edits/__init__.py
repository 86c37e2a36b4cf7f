"""Finds, stores and shows what a user typed into a wiki page."""
