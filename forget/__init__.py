"""Pausing and forgetting.

1. `selection` plans: it works out what a request means, and changes nothing.
2. `forgetting` saves the plan as tombstones, which hold only ids, times and hashes.
3. `purge` erases whatever they forbid: here at once, and on every other machine when it sees them.

This package decides what goes. Each owner makes what is left: `session/forgetting/`, `wiki/forgetting.py` and
`recording/activity/forgetting.py`.
"""
