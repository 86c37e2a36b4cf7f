"""Episodes that are not sessions: web pages, minutes, diary, typed entries and activity."""
