"""Search over episodes, what was said in sessions, wiki pages and knowledge."""
