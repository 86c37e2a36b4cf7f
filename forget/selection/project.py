"""Finds a project's episodes, and the names under which a tombstone may cover it."""

import os

from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.forgotten import project_names
from lib.privacy.gate import project_hash
from lib.text import fold
from recall import projects
from session import project, repository
from session.capture import state


class Project:
    """A project to forget. A name that no project has now means the episodes that were recorded under it."""

    def __init__(self, memory: Memory, typed: str) -> None:
        self.name = projects.resolve(memory, typed.strip())
        rows = memory.episodes.fields("id", "project", "meta.project", "meta.repository", retired=True)
        self.episodes: set[str] = {key for key, name, _, _ in rows if name == self.name} or {
            key for key, _, written, _ in rows if written and fold(str(written)) == fold(self.name)
        }
        own, others = {self.name}, set[str]()
        for key, *names in rows:
            (own if key in self.episodes else others).update(str(name) for name in names if name)
        if projects.is_path(typed):
            own.add(repository.find(os.path.abspath(os.path.expanduser(typed))).key)
        for known in (state.load(memory, key) for key in state.every_id(memory) if not memory.episodes.get(key)):
            if known and known.repository.key and project.name_of(memory, known.repository) == self.name:
                own.add(known.repository.key)
        self.hashes = set(map(project_hash, own)) - set(map(project_hash, others))
        """Of its names and repositories. After a rename or a merge another project can share one, which is left out."""

    def covers(self, episode: Episode) -> bool:
        """Whether a tombstone with `hashes` reaches the episode."""
        return not self.hashes.isdisjoint(map(project_hash, project_names(episode)))
