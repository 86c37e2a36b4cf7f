"""What forgetting needs from sessions: which turns a tombstone covers, and a session written again without them."""
