"""Reads and writes dates, times and calendar periods."""
