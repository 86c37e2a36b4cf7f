"""Episodes and pages written straight into a store, as another machine or a user's editor would."""

from lib.formats import front_matter
from lib.text import fingerprint
from recall.search.engine import Filters, search


def put(machine, title, body, kind="minutes", date="2026-03-02", **meta):
    """Returns the file."""
    file = machine.store / f"raw/{kind}/{date[:10]}/100000_{fingerprint(title)[:6]}.md"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(front_matter.dump({"kind": kind, "title": title, "date": date, **meta}, body))
    return file


def put_page(machine, name, title, body):
    file = machine.store / "wiki" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(front_matter.dump({"title": title}, body))
    return file


def hits(machine, query, top=10, agent=False, **filters):
    with machine.memory(agent=agent) as memory:
        return search(memory, query, Filters(**filters), top)


def titles(machine, query, **options):
    """Of the episodes found, best first."""
    return [hit.title for hit in hits(machine, query, **options) if hit.kind not in ("wiki", "knowledge")]
