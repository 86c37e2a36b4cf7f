"""People and organisations: who is who, their pages, and their upkeep."""
