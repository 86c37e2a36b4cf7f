"""Background work: how it is described and queued, and how the worker is woken and stopped."""
