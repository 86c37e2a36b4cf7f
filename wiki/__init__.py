"""Episodes, turned into facts and then pages."""
