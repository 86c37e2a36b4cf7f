"""Remembers, for a day, that a server's context is smaller than `context_tokens`."""

import time

import msgspec

from lib.config import Config
from lib.local_values import Key
from lib.memory import Memory
from lib.model.call import Call, ContextOverflow, ModelFailure
from lib.text import fingerprint


class _SeenContext(msgspec.Struct):
    tokens: int
    at: float
    models: str


_SEEN = Key[_SeenContext | None]("model-context", _SeenContext, None)
_KEPT_SECONDS = 86400
"""Then a long prompt is tried again, since the user may have raised the server's limit."""
_LEAST_TOKENS = 2048


def fitted(memory: Memory) -> Config:
    """Returns the settings, with `context_tokens` lowered to what the server was seen to hold."""
    config, seen = memory.config, memory.values.get(_SEEN)
    if not seen or seen.models != _models(config) or not 0 <= time.time() - seen.at < _KEPT_SECONDS:
        return config
    return msgspec.structs.replace(config, context_tokens=min(config.context_tokens, seen.tokens))


def shrink(memory: Memory, call: Call, overflow: ContextOverflow) -> ModelFailure:
    """Lowers the size for later calls. Returns the failure to raise: `resized`, or `overflow` at the smallest size."""
    assumed = call.config.context_tokens
    # If the size was known already, this text takes more tokens than we estimate.
    size = max(_LEAST_TOKENS, overflow.context_tokens if overflow.context_tokens < assumed else assumed * 3 // 4)
    if size >= assumed:
        return overflow
    memory.values.set(_SEEN, _SeenContext(size, time.time(), _models(memory.config)))
    return ModelFailure("resized", f"{overflow} Until then, less is sent in each call.", retry_after=1)


def forget(memory: Memory) -> None:
    memory.values.delete(_SEEN)


def _models(config: Config) -> str:
    """Returns a hash that changes when the user chooses another server or model."""
    return fingerprint(
        msgspec.json.encode([config.backend, config.model, config.base_url, config.backends, config.jobs])
    )
