"""Runs the named benchmarks, or all of them, and prints one Markdown table. Exits 1 if one of them failed."""

import importlib
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.benchmarks.harness import NotMeasured

NAMES = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))


def cells(figure):
    if isinstance(figure, NotMeasured):
        return figure.name, f"not measured: {figure.reason}", ""
    bounds = {"≤": figure.at_most, "≥": figure.at_least}
    target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
    value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
    return figure.name, f"{value} {figure.unit}", target + " **missed**" * figure.missed


def print_row(*row):
    print("|", " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in row), "|", flush=True)


def run(name):
    """False if it failed. The figures that it gave until then stand."""
    figure = None
    try:
        with tempfile.TemporaryDirectory(prefix="episodic-bench-") as scratch:
            for figure in importlib.import_module(f"tests.benchmarks.bench_{name}").measure(Path(scratch)):
                print_row(name, *cells(figure))
    except Exception as error:
        traceback.print_exc()
        print_row(name, "The rest" if figure else "All", f"**failed**: {type(error).__name__}: {error}"[:200], "")
        return False
    if figure is None:
        print_row(name, *cells(NotMeasured("All", "skipped")))
    return True


def main(names):
    if unknown := set(names) - set(NAMES):
        print(f"No benchmark is called {min(unknown)}; choose among {', '.join(NAMES)}.", file=sys.stderr)
        return 2
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    print("| Benchmark | Figure | Measured | Target |\n|---|---|---|---|")
    status = 0
    for name in names or NAMES:
        started = time.monotonic()
        status |= not run(name)
        print(f"{name} took {time.monotonic() - started:.0f} s.", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
