"""Episodes, pages and knowledge items in the one shape that the index keeps."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec

from lib import markdown
from lib.errors import BadInput
from lib.formats import segments
from lib.formats.episode import RETIRED, Episode, items_of, text_of
from lib.memory import Memory
from lib.text import clip, fingerprint
from recall.search import pages
from recall.search.tables import Part
from wiki.extraction import answers

_HEAD_LISTS = ("tags", "keywords", "participants", "aliases")
_HEAD_TEXTS = ("project", "type", "mood", "source_url", "git_branch")


class Document(NamedTuple):
    name: str
    kind: str
    title: str
    project: str
    retired: bool
    automated: bool
    spans: tuple[tuple[float, float], ...]
    meta: dict[str, Any]
    draws_on: list[str]
    cites: list[str]
    """The paths of the episodes that it was made from."""
    version: str
    """Changes when its text does."""
    read: Callable[[], dict[Part, str]]
    """Called only if the version is new."""
    snapshot: bytes | None = None

    @property
    def fingerprint(self) -> str:
        """Leaves out the project, so that merging or renaming one does not read its sessions again."""
        return fingerprint(msgspec.json.encode(self._replace(project="")[:-2]))


def _head(title: str, meta: dict[str, Any]) -> str:
    labels = [*(item for key in _HEAD_LISTS for item in items_of(meta, key)), *(text_of(meta, k) for k in _HEAD_TEXTS)]
    return clip(f"{title}\n{', '.join(filter(None, labels))}".strip(), 4000)


def _without_title(body: str, title: str) -> str:
    return body.lstrip().removeprefix(f"# {title}\n")


def _own_words(episode: Episode) -> str:
    """Returns the body without a digest's standard notice, which would make each a hit for `code` or `model`."""
    body = episode.body
    if episode.is_digest:
        from session.capture.report import WORDS

        for language in WORDS.values():
            body = body.replace(language.digest, "")
    return body


def _reading(memory: Memory, episode: Episode) -> str:
    """Returns what a model extracted from the episode.

    Its words often differ from the writer's, or are in another language, and it names people in full.
    """
    if episode.kind == "session":  # its front matter has room for only ten
        keywords = (word for part in segments.of(memory.db, episode) for word in part.summary.keywords)
        in_head = episode.items("keywords")
        return ", ".join(word for word in dict.fromkeys(keywords) if word not in in_head)
    answer = answers.extraction(memory, episode, published=False)
    if answer is None:
        return ""
    if isinstance(answer, answers.Article):
        return "\n".join([answer.summary, ", ".join([answer.theme, *answer.keywords])])
    lines = ["" if episode.text("title") else answer.title, answer.summary, ", ".join(answer.keywords)]
    lines += [*answer.decisions, *answer.points, *map(str, answer.actions), *answer.feelings]
    for person in answer.people:
        who = ", ".join(filter(None, (person.name, person.role, person.company)))
        lines.append(f"{who}: {person.context}" if person.context else f"{who}.")
    return "\n".join([*lines, *(f"{org.name}: {org.context}" for org in answer.orgs)])


def of_episode(memory: Memory, episode_id: str) -> Iterator[Document]:
    """Yields a document for each revision. The transcript and the model's extraction belong to the newest."""
    for episode in (revisions := memory.episodes.revisions(episode_id)):
        is_newest = episode is revisions[-1]
        snapshot = memory.episodes.snapshot(episode) if is_newest else None
        head, reading = _head(episode.title, episode.meta), _reading(memory, episode) if is_newest else ""
        yield Document(
            name=episode.path,
            kind=episode.kind,
            title=episode.title,
            project=episode.project,
            retired=not is_newest or episode.status in RETIRED,
            automated=episode.is_automated,
            spans=episode.spans,
            meta={},
            draws_on=[episode.kind],
            cites=[],
            version=fingerprint(episode.fingerprint, head, reading, snapshot or b""),
            read=partial(_texts, episode, head, reading),
            snapshot=snapshot,
        )


def _texts(episode: Episode, head: str, reading: str) -> dict[Part, str]:
    return {Part.HEAD: head, Part.BODY: _without_title(_own_words(episode), episode.title), Part.READING: reading}


def of_page(memory: Memory, path: str) -> Iterator[Document]:
    try:
        page = pages.read(memory, path)
    except BadInput:
        return
    if page and path != "wiki/index.md":  # the index names everything, and says nothing
        texts = {Part.HEAD: _head(page.title, page.meta), Part.BODY: _without_title(page.body, page.title)}
        yield Document(
            name=path,
            kind="wiki",
            title=page.title,
            project=text_of(page.meta, "project"),
            retired=text_of(page.meta, "status") in RETIRED,
            automated=False,
            spans=(),
            meta=page.meta,
            draws_on=sorted(page.kinds),
            cites=markdown.cited(page.body),
            version=fingerprint(page.body),
            read=texts.copy,
        )


def of_knowledge(memory: Memory, project: str) -> Iterator[Document]:
    from wiki import knowledge

    items = knowledge.items(memory, project)
    cited = {source for item in items for source in item.sources}
    rows = memory.episodes.fields("id", "end", "path", "kind", ids=cited, current=True)
    known = {key: (end, path, kind) for key, end, path, kind in rows}
    for item in items:
        sources = sorted(known[source] for source in item.sources if source in known)
        text = " — ".join(filter(None, (item.label, item.reason)))
        texts = {Part.HEAD: f"{item.kind} {item.topic}".removesuffix(" other"), Part.BODY: text}
        yield Document(
            name=item.id,
            kind="knowledge",
            title=clip(item.text, 80),
            project=project,
            retired=item.status != "active",
            automated=False,
            spans=((item.updated, item.updated),),
            meta={"kind": item.kind, "status": item.status, "project": project, "sources": item.sources}
            | ({"closed_by": item.closed_by, "successor": item.successor} if item.closed_by else {}),
            draws_on=sorted({"session", *(kind for _, _, kind in sources)}),
            cites=[path for _, path, _ in sources],
            version=fingerprint(*texts.values()),
            read=texts.copy,
        )


READERS = {"episode": of_episode, "page": of_page, "knowledge": of_knowledge}
