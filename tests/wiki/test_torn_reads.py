from lib.store.share import Share
from recording.minutes import save_minutes

PAGE = "wiki/minutes/202605.md"


def save(machine, title, day):
    with machine.memory() as memory:
        save_minutes(memory, title=title, body=f"About {title}.", date=f"2026-05-{day}")


def test_another_machines_page_read_short_is_not_taken_for_the_users_notes(machine, new_machine, monkeypatch):
    other = new_machine("other")
    machine.flush()
    save(other, "Quince", 11)
    other.flush()
    save(machine, "Medlar", 12)
    whole, torn = Share.read, []

    def read(share, path, *limits):
        data = whole(share, path, *limits)
        if path == PAGE and len(limits) == 1 and not torn:
            torn.append(path)
            return data[: data.index(b"About Quince") + 9]
        return data

    monkeypatch.setattr(Share, "read", read)
    machine.flush()
    assert torn and not list(machine.store.glob("edits/note/*"))
    assert (machine.store / PAGE).read_text().count("About Qui") == 1
