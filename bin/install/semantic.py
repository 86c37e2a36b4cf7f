"""The packages of the `semantic` extra."""

import importlib
import importlib.util
import sys
from pathlib import Path

from bin import bootstrap
from lib import launcher, programs
from lib.errors import Problem
from lib.places import Places

_MODULES = ("huggingface_hub", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")
_TOOL_RECEIPTS = ("uv-receipt.toml", "pipx_metadata.json")


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, _MODULES))


def install(places: Places) -> None:
    """Only into an environment that is episodic's alone."""
    environment = Path(sys.prefix)
    is_tool = any((environment / name).exists() for name in _TOOL_RECEIPTS)
    if not launcher.is_own_environment(places) and not is_tool:
        if is_installed():
            return
        pins = bootstrap.ROOT / "requirements-semantic.txt"
        raise Problem(f"{environment} is not ours to change; install {pins} into it, then run this setup again.")
    file = places.cache / "environments" / f"{environment.name}.log"
    try:
        with bootstrap.locked(file) as log:
            bootstrap.install(environment, "requirements-semantic.txt", str(programs.find("uv") or ""), log)
    except bootstrap.BuildFailed:
        raise Problem(f"The packages for semantic search could not be installed; see {file}.") from None
    importlib.invalidate_caches()
