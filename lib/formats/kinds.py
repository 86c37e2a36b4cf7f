"""The built-in kinds of episode, and how each is treated. A user's own file may name any other kind."""

from typing import NamedTuple


class EpisodeKind(NamedTuple):
    name: str
    description: str
    wiki_folder: str = ""
    """The folder of the wiki pages that list such episodes. Empty if the wiki does not list them."""
    is_work: bool = True
    """Whether it records the user's work. Other kinds stay out of the stand-up, and have no decisions or to-dos."""
    is_extracted: bool = False
    """Whether a model reads it after it is saved, to extract a summary."""
    names_people: bool = False
    """Whether the pages of people and organisations cite it."""
    teaches: bool = False
    """Whether projects' knowledge is drawn from it."""


ENTRY = "entry"
"""The kind of every typed entry. Its type is the front matter's `type`, and the catalog's label of that name."""
KNOWLEDGE_NOTE = "knowledge-note"

ALL = (
    EpisodeKind("session", "Sessions with coding agents", "projects", teaches=True),
    EpisodeKind("web", "Archived web pages", "references", is_work=False, is_extracted=True),
    EpisodeKind("minutes", "Minutes of meetings", "minutes", is_extracted=True, names_people=True, teaches=True),
    EpisodeKind("diary", "Diary entries", "diary", is_work=False, is_extracted=True, names_people=True),
    EpisodeKind(ENTRY, "Entries of a type that a user or a tool appends to"),
    EpisodeKind("activity", "Computer activity"),
    EpisodeKind(KNOWLEDGE_NOTE, "Knowledge that the user added or corrected", is_work=False, teaches=True),
)

NAMES = tuple(kind.name for kind in ALL)
NOT_WORK = tuple(kind.name for kind in ALL if not kind.is_work)
EXTRACTED = tuple(kind.name for kind in ALL if kind.is_extracted)
NAMING_PEOPLE = tuple(kind.name for kind in ALL if kind.names_people)
TEACHING = tuple(kind.name for kind in ALL if kind.teaches)
WIKI_FOLDERS = {kind.name: kind.wiki_folder for kind in ALL if kind.wiki_folder}
"""The folder of each kind that the wiki lists."""
BY_WIKI_FOLDER = {folder: name for name, folder in WIKI_FOLDERS.items()} | {"knowledge": "session"}
"""The kind of episode that the pages in each folder are made from."""
