"""Summaries of periods: made by a model, kept as facts, and shown as pages."""
