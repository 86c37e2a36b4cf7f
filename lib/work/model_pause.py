"""The pause on model calls after a failure that every further call would meet too."""

import msgspec

from lib.local_values import Key


class ModelPause(msgspec.Struct, frozen=True):
    until: float
    cause: str
    text: str
    backend: str = ""
    """The back end that failed. Empty means every back end."""


MODEL_PAUSE = Key[ModelPause | None]("model-pause", ModelPause, None)
