"""The timeline and the stand-up, read from the catalog."""
