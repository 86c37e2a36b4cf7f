"""How near each passage is to a query: a plain scan of 8-bit vectors, a block at a time."""

import sqlite3
from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray

from recall.search.semantic.embedder import Vectors
from recall.search.tables import DOCUMENT_SHIFT, bounds

_BLOCK = 2048
_FEW = 50
"""With fewer passages than about this, their average is mostly chance, so the model's baseline counts for more."""


class Nearness:
    def __init__(self, keys: NDArray[np.int64], values: Vectors) -> None:
        order = np.argsort(keys)
        self._keys, self._values = keys[order], values[order]

    def documents(self, limit: int, at_least: float) -> list[int]:
        """Those with the nearest passages."""
        owners, firsts = np.unique(self._keys >> DOCUMENT_SHIFT, return_index=True)
        best = np.maximum.reduceat(self._values, firsts)
        return [int(owners[at]) for at in np.argsort(-best)[:limit] if best[at] >= at_least]

    def passages(self, document: int) -> dict[int, float]:
        first, last = bounds(document)
        part = slice(*np.searchsorted(self._keys, [first, last + 1]))
        return dict(zip(self._keys[part].tolist(), self._values[part].tolist(), strict=True))


def pack(vector: Vectors) -> bytes:
    return bytes(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8))


def scan(db: sqlite3.Connection, query: Vectors, baseline: Sequence[float], allowed: Container[int]) -> Nearness | None:
    """Cosines, after taking away what the passages have in common, which says nothing about any one of them."""
    cursor = db.cursor()
    cursor.row_factory = None
    cursor.execute("SELECT id, vector FROM search_vectors WHERE vector IS NOT NULL ORDER BY id DESC")
    keys: list[int] = []
    values = []
    while block := cursor.fetchmany(_BLOCK):
        if not (rows := [row for row in block if row[0] >> DOCUMENT_SHIFT in allowed]):
            continue
        packed = np.frombuffer(b"".join([row[1] for row in rows]), np.int8)
        vectors = packed.reshape(len(rows), -1).astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-9
        if not keys:  # the newest block is sample enough
            common = ((1 / lengths) @ vectors + _FEW * np.array(baseline, np.float32)) / (len(rows) + _FEW)
            query = query / np.linalg.norm(query) - common * 0.8
            query /= np.linalg.norm(query)
        along_query, along_common = (np.einsum("ij,j->i", vectors, other) / lengths for other in (query, common))
        values.append((along_query - common @ query) / np.sqrt(1 - 2 * along_common + common @ common))
        keys += [row[0] for row in rows]
    return Nearness(np.array(keys), np.concatenate(values)) if keys else None
