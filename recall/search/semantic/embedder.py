"""Texts to unit vectors."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from recall.search.semantic import model, tokenizer

Vectors = NDArray[np.float32]


class Embedder:
    """It uses one core, so that the machine stays usable while a backlog is embedded."""

    def __init__(self, prepared: Path) -> None:
        self.folder, self.card = prepared, model.card(prepared)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(prepared / model.GRAPH, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def query(self, *texts: str) -> Vectors:
        return self._embed([self.card.query_prefix + text for text in texts])

    def passages(self, texts: list[str]) -> Vectors:
        return self._embed([self.card.passage_prefix + text for text in texts])

    def _embed(self, texts: list[str]) -> Vectors:
        vectors = np.stack(
            [self._pool(tokens) for tokens in tokenizer.encode(self.folder, texts, self.card.max_tokens)]
        )
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)

    def _pool(self, tokens: list[int]) -> Vectors:
        ids = np.array([tokens], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        if states.ndim == 2:  # some graphs do their own pooling
            states = {"mean": states.mean(axis=0), "first": states[0], "last": states[-1]}[self.card.pooling]
        return np.asarray(states, np.float32)


@lru_cache(maxsize=1)
def load(prepared: Path, identity: str) -> Embedder:
    """Kept for the worker's next slice and the MCP server's next query, until the model changes."""
    return Embedder(prepared)


def works(prepared: Path) -> bool:
    try:
        Embedder(prepared).query("test")
    except Exception:  # onnxruntime and the tokenizer share no base class
        return False
    return True
