"""Notices that a server's context was too small for a call, although it answered with status 200.

Ollama drops the start of a long prompt, instructions and all. Only its token counts show that: it reports its context's
size (4096 or 4095), or in later versions half of that plus two (2050).
"""

from collections.abc import Callable
from typing import Any

from lib.model.call import ModelFailure

Json = dict[str, Any]
_LEAST_COUNT = 1000
"""No server cuts a prompt to less. A smaller count is a placeholder, or leaves out what was cached."""
_MOST_BYTES_PER_TOKEN = 8
_ROUND_SIZES = (512, 500)
_PADDING = "\n" + "0 1 2 3 4 5 6 7 8 9 " * 2


def context_size(body: Json, reply: Json, send: Callable[[Json], Json]) -> int | None:
    """Returns the size of the server's context in tokens, if the prompt or the answer did not fit in it."""
    read, written = _counts(reply)
    if read < _LEAST_COUNT:
        return None
    if _looks_cut(body, read) and _reads_no_more(body, read, send):
        return 2 * (read - 2) if _is_round(read - 2) else read
    if _stopped_early(reply) and 0 < written < body["max_tokens"] and _is_near_round(read + written):
        return read + written
    return None


def _counts(reply: Json) -> tuple[int, int]:
    """Returns the token counts of the prompt and of the answer, from OpenAI's or Anthropic's fields."""
    usage = reply.get("usage")
    counts = {key: value for key, value in usage.items() if isinstance(value, int)} if isinstance(usage, dict) else {}
    read = counts.get("prompt_tokens", counts.get("input_tokens", 0) + counts.get("cache_read_input_tokens", 0))
    return read, counts.get("completion_tokens", counts.get("output_tokens", 0))


def _is_round(count: int) -> bool:
    return any(count % size == 0 for size in _ROUND_SIZES)


def _is_near_round(count: int) -> bool:
    return any(_is_round(count + offset) for offset in (-2, -1, 0, 1))


def _looks_cut(body: Json, read: int) -> bool:
    texts = [body.get("system", ""), *(message["content"] for message in body["messages"])]
    return _is_near_round(read) or read * _MOST_BYTES_PER_TOKEN < sum(len(text.encode()) for text in texts)


def _reads_no_more(body: Json, read: int, send: Callable[[Json], Json]) -> bool:
    """Whether a slightly longer prompt gets the same count. That proves a cut, whatever the model's tokenizer."""
    *earlier, last = body["messages"]
    longer = body | {"messages": [*earlier, last | {"content": last["content"] + _PADDING}], "max_tokens": 1}
    try:
        return _counts(send(longer))[0] == read
    except ModelFailure as failure:
        if failure.cause in ("too-long", "failed"):  # a server that refuses does not cut
            return False
        raise


def _stopped_early(reply: Json) -> bool:
    match reply:
        case {"choices": [{"finish_reason": "length"}, *_]} | {"stop_reason": "max_tokens"}:
            return True
    return False
