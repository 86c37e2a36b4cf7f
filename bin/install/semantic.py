"""The packages of the `semantic` extra."""

import importlib
import importlib.util
import platform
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


def _has_runtime() -> bool:
    """Whether the pins include onnxruntime here. The same rule as in pyproject.toml."""
    is_intel_mac = (platform.system(), platform.machine()) == ("Darwin", "x86_64")
    return sys.version_info < ((3, 14) if is_intel_mac else (3, 15))


def install(places: Places) -> None:
    """Installs the packages, but only into an environment that episodic alone uses."""
    environment = Path(sys.prefix)
    if not is_installed() and not _has_runtime():
        raise Problem(
            f"Search by meaning needs onnxruntime, which has no build for Python {platform.python_version()} here; "
            f"install Python 3.13, make {environment} again with it (ours is rebuilt once deleted), and repeat setup."
        )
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
        cause = bootstrap.failure_cause(file)
        raise Problem(f"The packages for semantic search could not be installed: {cause}. Log: {file}") from None
    importlib.invalidate_caches()
