"""Where the embedding model is kept on this machine, in the form that loads quickly."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import msgspec

from lib.errors import Problem
from lib.memory import Memory
from lib.text import fingerprint, slug

CARD = "card.json"
GRAPH = "graph.onnx"
_FORMAT = "2"


class Card(msgspec.Struct, frozen=True):
    """How to use a prepared model."""

    identity: str
    """Of the weights: vectors are comparable only if it is the same."""
    pooling: Literal["mean", "first", "last"]
    max_tokens: int
    query_prefix: str
    passage_prefix: str
    baseline: tuple[float, ...] = ()
    """The mean vector of unrelated texts. Some models give any two texts a cosine of 0.5 or more."""


def folder(memory: Memory) -> Path:
    name = memory.config.embedding_model
    return memory.places.cache / "models" / f"{slug(Path(name).name, 'model')}-{fingerprint(name, _FORMAT)[:8]}"


def is_ready(memory: Memory) -> bool:
    return (folder(memory) / CARD).exists()


def card(prepared: Path) -> Card:
    return msgspec.json.decode((prepared / CARD).read_bytes(), type=Card)


def check_installed() -> None:
    if not all(map(find_spec, ("numpy", "onnxruntime", "tokenizers"))):
        raise Problem("Semantic search is on, but its packages are missing; run `episodic setup --semantic`.")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads takes longer than our sums
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
