"""Opt-in computer history: ActivityWatch and browsers' history, as episodes of kind `activity`."""
