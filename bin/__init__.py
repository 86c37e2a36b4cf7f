"""Ways in: the launcher, the hooks, the command line and the worker."""
