"""Tries each part of the real path, and says how to mend what fails."""
