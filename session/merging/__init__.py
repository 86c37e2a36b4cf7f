"""Finds the folders that were one repository, where git can no longer say so."""
