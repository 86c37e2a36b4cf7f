"""Web pages, archived as Markdown."""
