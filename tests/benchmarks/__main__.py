"""Runs the named benchmarks, or all of them, and prints one Markdown table."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

names = sys.argv[1:] or sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
print("| Benchmark | Figure | Measured | Target |\n|---|---|---|---|")
for name in names:
    with tempfile.TemporaryDirectory(prefix="episodic-bench-") as scratch:
        for figure in importlib.import_module(f"tests.benchmarks.bench_{name}").measure(Path(scratch)):
            bounds = {"≤": figure.at_most, "≥": figure.at_least}
            target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
            value = f"{figure.value:,.0f}" if figure.value >= 1000 else f"{figure.value:.3g}"
            print(
                f"| {name} | {figure.name} | {value} {figure.unit} | {target}{' **missed**' * figure.missed} |",
                flush=True,
            )
