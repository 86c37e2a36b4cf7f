"""The console's pages. Each takes a Visit, asks the functions that the command line asks, and names a template."""
