"""Finds the steps that usually surround a frequent one (the anchor), such as the push before a pull request.

`mining` wants the same steps every time. Real work varies more, so a habit needs only most occasions, and in return
must be far beyond chance.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Sequence
from itertools import groupby

from recall.suggest.mining import STEPS, Run, Workflow

OCCASIONS = 5
_REACH = 8
"""How far from its neighbour a step may be. A step that is repeated at once counts as one."""
_SHARE = 0.7
"""Of the occasions so far, those that a further step must keep."""
_SHARE_OF_ALL = 0.5
"""Of the occasions with the frequent step, those that the whole habit must cover."""
_CHANCE = 1e-5
_LONGEST = 7

_Matches = dict[int, list[int]]
"""For each run's number, the positions of the steps around the anchor's first use in it."""


def find(runs: Sequence[Run], routine: Container[str], taken: Collection[str]) -> list[Workflow]:
    """Returns a habit for each frequent step that has one. `taken` are the steps of known workflows."""
    kept = [[list(same)[-1] for _, same in groupby(range(len(run)), run.__getitem__)] for run in runs]
    short = [[run[at] for at in places] for run, places in zip(runs, kept, strict=True)]
    anchors = defaultdict[str, _Matches](dict)
    for number, run in enumerate(short):
        for at, step in enumerate(run):
            if step not in routine:
                anchors[step].setdefault(number, [at])
    usual, used, found = _Neighbours(short, anchors), set(taken), []
    for anchor in sorted(anchors, key=lambda step: (-len(anchors[step]), step)):
        if anchor in used or len(anchors[anchor]) < OCCASIONS:
            continue
        steps, matches = _grown(short, anchor, anchors[anchor], routine)
        if len(steps) >= STEPS and usual.is_beyond_chance(anchor, steps):
            used.update(steps)
            occasions = {run: [kept[run][at] for at in places] for run, places in matches.items()}
            found.append(Workflow(tuple(step for step in steps if step not in routine), occasions))
    return [one for one in found if not any(set(one.core) < set(other.core) for other in found)]


def _near(run: Run, at: int, direction: int, reach: int = _REACH) -> dict[str, int]:
    """Returns the steps on one side of a position, each with its nearest position."""
    places = range(at + direction * reach, at, -direction)
    return {run[place]: place for place in places if 0 <= place < len(run)}


def _grown(runs: Sequence[Run], anchor: str, matches: _Matches, routine: Container[str]) -> tuple[list[str], _Matches]:
    """Adds steps at either end for as long as most occasions share one. Of the common ones, the nearest goes first.

    Routine steps either lead to the anchor or follow from it. Those on its other side belong to the next task.
    """
    steps, fewest = [anchor], max(OCCASIONS, _SHARE_OF_ALL * len(matches))
    sides = {direction: _extensions(runs, matches, direction) for direction in (1, -1)}
    usual_side = {step: max(sides, key=lambda d: len(sides[d].get(step, ()))) for d in sides for step in sides[d]}
    routine_side = 0
    while len(steps) < _LONGEST:
        choices = [
            (sum(one[-1] - one[0] for one in longer.values()) / len(longer), step, direction, longer)
            for direction in sides
            for step, longer in _extensions(runs, matches, direction).items()
            if step not in steps
            and usual_side.get(step, direction) == direction
            and (step not in routine or routine_side in (0, direction))
            and len(longer) >= max(fewest, _SHARE * len(matches))
        ]
        if not choices:
            break
        _, step, direction, matches = min(choices, key=lambda choice: choice[:3])
        routine_side = direction if step in routine else routine_side
        steps = [*steps, step] if direction > 0 else [step, *steps]
    return steps, matches


def _extensions(runs: Sequence[Run], matches: _Matches, direction: int) -> dict[str, _Matches]:
    found = defaultdict[str, _Matches](dict)
    for run, positions in matches.items():
        for step, at in _near(runs[run], positions[-1] if direction > 0 else positions[0], direction).items():
            found[step][run] = sorted([*positions, at])
    return found


class _Neighbours:
    """How often each step is next to, or near, the first use in a run of each step that is not routine."""

    def __init__(self, runs: Sequence[Run], anchors: dict[str, _Matches]) -> None:
        self._runs = {anchor: len(matches) for anchor, matches in anchors.items()}
        self._own = defaultdict[str, Counter[tuple[str, int, int]]](Counter)
        self._all = Counter[tuple[str, int, int]]()
        sides = [(direction, reach) for direction in (1, -1) for reach in (1, _REACH)]
        for anchor, matches in anchors.items():
            for run, each in matches.items():
                near = [(step, *side) for side in sides for step in _near(runs[run], each[0], *side)]
                self._own[anchor].update(near)
                self._all.update(near)

    def is_beyond_chance(self, anchor: str, steps: Container[str]) -> bool:
        """Whether one of the steps is by the anchor far more often than it is by the others."""
        runs = self._runs[anchor]
        others = sum(self._runs.values()) - runs
        return any(
            _tail_bound(count, runs, (self._all[key] - count + 1) / (others + 2)) < _CHANCE
            for key, count in self._own[anchor].items()
            if key[0] in steps and key[0] != anchor
        )


def _tail_bound(count: int, trials: int, rate: float) -> float:
    """Returns Chernoff's bound on the probability of `count` or more successes."""
    share = count / trials
    if share <= rate:
        return 1.0
    failures = ((1 - rate) / (1 - share)) ** (1 - share) if share < 1 else 1.0
    return float(((rate / share) ** share * failures) ** trials)
