"""What keeps text out of the memory: redaction, pauses and tombstones."""
