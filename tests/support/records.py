"""Saves minutes and diary entries in this process, as the commands do."""

from recording import records
from recording.diary import diary_record
from recording.minutes import minutes_record


def save_minutes(memory, title, body, out=None, **details):
    return records.save(memory, minutes_record(memory, title, body, **details), out)


def save_diary(memory, body, out=None, **details):
    return records.save(memory, diary_record(memory, body, **details), out)
