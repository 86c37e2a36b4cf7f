"""Generates the wiki's pages, and keeps them up to date."""
