"""Finds typed lines that hold generated words which the wiki no longer shows, since those may have been forgotten."""

from collections.abc import Collection
from functools import cached_property

from lib import markdown
from lib.formats import edits, layout
from lib.memory import Memory
from lib.privacy.gate import Tombstone
from lib.text import fingerprint
from wiki.pages import page_file, written
from wiki.pages.page_file import ParsedPage
from wiki.user_edits import own_words


class ForgottenLinks:
    """Recognises links to forgotten files by the file's name, which stays when an editor rewrites the path."""

    def __init__(self, memory: Memory, *, shortened: bool = False) -> None:
        """With `shortened`, a session that lost only some turns counts too."""
        self._memory, self._shortened = memory, shortened

    @cached_property
    def _tombstones(self) -> list[Tombstone]:
        return [edit.payload for edit in edits.every(self._memory.db, Tombstone)]

    @cached_property
    def _names(self) -> set[str]:
        return {name for tombstone in self._tombstones for name in tombstone.names}

    @cached_property
    def _shortened_files(self) -> set[str]:
        ids = {session for tombstone in self._tombstones for session in tombstone.shortened if self._shortened}
        return {episode.path.rpartition("/")[2] for episode in map(self._memory.episodes.get, ids) if episode}

    def are_in(self, text: str) -> bool:
        return any(
            fingerprint(name.removesuffix(".md")) in self._names and not self._exists(name) for name in _files(text)
        )

    def may_have_changed(self, text: str) -> bool:
        """Whether the text links to something that was forgotten whole or in part."""
        return self.are_in(text) or any(name in self._shortened_files for name in _files(text))

    def _exists(self, name: str) -> bool:
        """Returns whether an episode or a page has this file name now. A forgotten name can come up again."""
        episodes = [path for (path,) in self._memory.episodes.fields("path", retired=True)]
        return any(path.endswith(f"/{name}") for path in (*episodes, *written.paths(self._memory)))


def _files(text: str) -> list[str]:
    return [layout.plain(link).rpartition("/")[2] for link in markdown.linked(text)]


def replacements(
    parsed: ParsedPage, current: Collection[str], forgotten: ForgottenLinks
) -> dict[int, own_words.Addition]:
    """By number, the typed lines to replace, each with its generated part, if that is known, and the user's part.

    `current` has the hashes of the lines that are still generated.
    """
    hashes, recorded = page_file.line_hashes(parsed), parsed.hashes or []
    generated, noted = set(recorded), {name for names in parsed.notes.values() for name in names}
    if not any(name not in generated and name not in noted for name in hashes.values()):
        return {}
    outdated = set(recorded[1:]).difference(hashes.values(), page_file.values(parsed.meta), current)
    is_suspect = is_page_suspect = forgotten.may_have_changed("\n".join(parsed.lines))
    found, following = {}, 0
    for number, name in hashes.items():
        line, expected = parsed.lines[number], "".join(recorded[following : following + 1])
        if line.startswith("## "):
            is_suspect = is_page_suspect
        elif markdown.cited(line):
            is_suspect = forgotten.may_have_changed(line)
        if name in generated:
            following = recorded.index(name, following if name in recorded[following:] else 0) + 1
        elif name in noted:
            following += expected in outdated
        elif parts := own_words.addition(line, outdated):
            found[number] = parts._replace(typed="") if forgotten.are_in(parts.typed) else parts
            following = recorded.index(page_file.line_hash(parts.generated)) + 1
        elif is_suspect and expected in outdated and (own := _own_part(line, parsed.samples.get(expected))) is not None:
            found[number] = own_words.Addition("", "" if forgotten.are_in(own) else own)
            following += 1
        elif forgotten.are_in(line):
            found[number] = own_words.Addition("", "")
    return found


def _own_part(line: str, samples: list[str] | None) -> str | None:
    """Of a line that stands in the place of an outdated one. None if it does not reword that line."""
    if not samples:
        return ""
    ends = page_file.find_samples(line, samples)
    if not any(ends):
        return None
    return own_words.after(line, ends[-1]) if ends[-1] else ""
