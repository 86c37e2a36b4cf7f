"""Has a model read minutes, diary entries and web pages, and write the overviews of pages."""
