"""Finds the longest sequences of steps that recur, and leaves out those that chance would explain."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

OCCASIONS = 3
STEPS = 3
_DETOUR = 2
"""How many other recurring steps may come between two of a workflow's."""
_EXACT_OCCASIONS = 2
"""On this many there must be no detour at all."""
_SHARE = 0.5
"""Of the occasions on which its rarer steps were done at all, those that the workflow must account for."""
_SHARE_OF_FEW = 0.75
"""The same for one or two notable steps, which fall next to others by chance far more easily than three."""
_LONGEST = 40

Run = Sequence[str]
"""The steps of one sitting."""


class Workflow(NamedTuple):
    core: tuple[str, ...]
    """Without the routine steps, which come and go."""
    occasions: dict[int, list[int]]
    """For each run's number, the positions of the steps in it."""


class _Match(NamedTuple):
    run: int
    positions: tuple[int, ...]
    detours: int


def mine(runs: Sequence[Run], routine: Container[str]) -> list[Workflow]:
    """Finds the workflows. Those that cover most steps come first."""
    counts = Counter(step for run in runs for step in set(run))
    notable = {step for step, count in counts.items() if count >= OCCASIONS and step not in routine}
    places = [_places(run, notable) for run in runs]
    thinned = [[run[at] for at in kept] for run, kept in zip(runs, places, strict=True)]
    found = sorted(_recurring(thinned, counts), key=_rank)
    workflows, claimed = [], defaultdict[int, set[str]](set)
    for core, matches in found:
        if sum(2 * len(claimed[match.run].intersection(core)) < len(core) for match in matches) < OCCASIONS:
            continue  # a part of one that is already listed, or a variation on it
        occasions = _filled_in({m.run: [places[m.run][at] for at in m.positions] for m in matches}, runs)
        steps = [runs[matches[0].run][at] for at in occasions[matches[0].run]]
        if len(core) == 1:  # among routine steps it makes a workflow only if they are seldom done without it
            steps = [step for step in steps if len(matches) >= _SHARE_OF_FEW * counts[step]]
        if len(steps) >= STEPS and not _has_loose_end(core, steps, occasions, counts):
            workflows.append(Workflow(core, occasions))
            for run, positions in occasions.items():
                claimed[run].update(runs[run][at] for at in positions)
    return workflows


def _has_loose_end(core: tuple[str, ...], steps: Run, occasions: dict[int, list[int]], counts: Counter[str]) -> bool:
    """Whether the first or last step is probably there by chance.

    A step that is also done on its own often falls somewhere near a workflow, but seldom right next to it.
    Such a sequence gives way to the shorter one without that step, if that is long enough to stand by itself.
    """
    for step, inwards in ((core[0], 1), (core[-1], -1)) if len(core) > STEPS else ():
        at = steps.index(step)
        adjacent = sum(positions[at + inwards] - positions[at] == inwards for positions in occasions.values())
        if counts[step] > len(occasions) and adjacent < OCCASIONS:
            return True
    return False


def _rank(found: tuple[tuple[str, ...], list[_Match]]) -> tuple[int, int, tuple[str, ...]]:
    core, matches = found
    return -(len(core) - 1) * len(matches), -len(core), core


def _places(run: Run, notable: set[str]) -> list[int]:
    """Where the notable steps are. Of one that was done several times in a row, the last counts."""
    places = [at for at, step in enumerate(run) if step in notable]
    return [at for n, at in enumerate(places) if n + 1 == len(places) or run[places[n + 1]] != run[at]]


def _recurring(runs: list[list[str]], counts: Counter[str]) -> Iterator[tuple[tuple[str, ...], list[_Match]]]:
    """Grows each sequence by a step for as long as it recurs, and yields it with its best match in each run."""
    starts = defaultdict[tuple[str, ...], list[_Match]](list)
    for number, run in enumerate(runs):
        for at, step in enumerate(run):
            starts[step,].append(_Match(number, (at,), 0))
    yield from ((core, list({match.run: match for match in matches}.values())) for core, matches in starts.items())
    growing = list(starts.items())
    while growing:
        core, matches = growing.pop()
        for step, longer in _extensions(runs, core, matches).items() if len(core) < _LONGEST else ():
            if len(longer) < OCCASIONS:
                continue
            best = list({match.run: match for match in sorted(longer, key=lambda match: -match.detours)}.values())
            rarest, second = sorted(counts[each] for each in (*core, step))[:2]
            exact = sum(not match.detours for match in best)
            if len(best) >= max(OCCASIONS, _SHARE * rarest) and exact >= max(_EXACT_OCCASIONS, len(best) / 4):
                growing.append(((*core, step), longer))
                if len(best) >= _SHARE * second and (len(core) > 1 or exact >= max(OCCASIONS, _SHARE_OF_FEW * second)):
                    yield (*core, step), best


def _extensions(runs: list[list[str]], core: tuple[str, ...], matches: list[_Match]) -> dict[str, list[_Match]]:
    found = defaultdict[str, dict[tuple[int, int], _Match]](dict)
    for run, positions, detours in matches:
        after = positions[-1] + 1
        for skipped, step in enumerate(runs[run][after : after + _DETOUR + 1]):
            rival = found[step].get((run, after + skipped))
            if step not in core and (not rival or detours + skipped < rival.detours):
                found[step][run, after + skipped] = _Match(run, (*positions, after + skipped), detours + skipped)
    return {step: list(ends.values()) for step, ends in found.items()}


def _filled_in(occasions: dict[int, list[int]], runs: Sequence[Run]) -> dict[int, list[int]]:
    """Adds the steps that stood in the same place every time, such as the tests before a release."""
    at = 0
    while at <= len(next(iter(occasions.values()))) < _LONGEST:
        gaps = [_gap(runs[run], positions, at) for run, positions in occasions.items()]
        shared = next((step for step in gaps[0] if all(step in gap for gap in gaps)), None)
        if shared is None:
            at += 1
        else:
            for positions, gap in zip(occasions.values(), gaps, strict=True):
                positions.insert(at, gap[shared])
    return occasions


def _gap(run: Run, positions: list[int], at: int) -> dict[str, int]:
    """The other steps between two of a workflow's, or the one next to either end of it."""
    start = positions[at - 1] + 1 if at else max(0, positions[0] - 1)
    end = positions[at] if at < len(positions) else min(len(run), start + 1)
    taken = {run[position] for position in positions}
    return {run[place]: place for place in range(start, end) if run[place] not in taken}
