"""A project's own words. Terms that share a name or an alias are one entry."""

import msgspec

from lib.formats.segments import Term
from lib.memory import Memory
from lib.text import fold, one_line
from wiki.knowledge import statements


class GlossaryEntry(msgspec.Struct, kw_only=True, eq=False):
    term: str
    project: str
    definition: str
    """The newest one."""
    aliases: list[str]
    use: str
    sources: list[str]

    @property
    def names(self) -> list[str]:
        return [self.term, *self.aliases]


def _absorb(entry: GlossaryEntry, newer: GlossaryEntry) -> None:
    spellings: dict[str, str] = {}
    for name in [*entry.names, *newer.names]:
        spellings.setdefault(fold(name), name)
    entry.aliases = [name for name in spellings.values() if name][1:]
    entry.definition, entry.use = newer.definition or entry.definition, newer.use or entry.use
    entry.sources = list(dict.fromkeys([*entry.sources, *newer.sources]))


def glossary(
    memory: Memory, project: str | None = None, term: str = "", *, published: bool = False
) -> list[GlossaryEntry]:
    """Returns a project's terms, or all. With `term`: those so named or, failing that, those that mention it."""
    known: dict[tuple[str, str], GlossaryEntry] = {}
    for said in statements.terms(memory, project, published):
        given = msgspec.json.decode(said.detail, type=Term)
        new = GlossaryEntry(
            term=said.text,
            project=said.project,
            definition=one_line(given.definition),
            aliases=[name for alias in given.aliases if (name := one_line(alias))],
            use=one_line(given.use),
            sources=[said.episode],
        )
        same = [*dict.fromkeys(known[key] for name in new.names if (key := (new.project, fold(name))) in known), new]
        for other in same[1:] or same:
            _absorb(same[0], other)
        known |= {(new.project, fold(name)): same[0] for name in same[0].names}
    entries = sorted(dict.fromkeys(known.values()), key=lambda entry: (entry.project, fold(entry.term)))
    wanted = fold(term)
    exact = [entry for entry in entries if wanted in map(fold, entry.names)]
    return exact or [e for e in entries if any(wanted in fold(text) for text in [*e.names, e.definition])]
