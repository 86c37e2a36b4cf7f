"""Answers questions: search, the timeline, the stand-up, briefs and suggestions."""
