"""Opt-in computer history: ActivityWatch and browsers' history, as episodes of kind `activity`.

The `recorder` reads `events` from the `sources`, keeps those that `privacy` and the user's `lists` allow, and groups
them into `stretches`, for which a model writes `summaries`.
"""
