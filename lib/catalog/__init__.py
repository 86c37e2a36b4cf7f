"""The local, disposable mirror of the store and of staging, through which everything is read."""
