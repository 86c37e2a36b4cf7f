"""Anthropic's Messages API, with structured output."""

from lib.model import answers
from lib.model.call import Call, answer_tokens
from lib.model.server import Json, Server, cut_short, locate

DEFAULT_MODEL = "claude-haiku-4-5"
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)


def complete(call: Call) -> str:
    server = _server(call)
    body = {
        "model": call.model or DEFAULT_MODEL,
        "max_tokens": answer_tokens(call.config),
        "system": call.instructions,
        "messages": [{"role": "user", "content": call.text}],
        "output_config": {"format": {"type": "json_schema", "schema": _unbounded(call.schema)}},
        **({} if call.config.thinking else {"thinking": {"type": "disabled"}}),
    }
    instead: dict[str, Json] = {"output_config": {"system": call.instructions + call.schema_in_words}, "thinking": {}}
    headers = {"anthropic-version": "2023-06-01", **({"x-api-key": server.key} if server.key else {})}
    match server.post(call, headers, body, instead):
        case {"stop_reason": "max_tokens" | "model_context_window_exceeded"}:
            raise cut_short(call)
        case {"stop_reason": "refusal"}:
            raise answers.invalid("was a refusal")
        case {"content": list() as blocks}:
            return "".join(str(block["text"]) for block in blocks if isinstance(block, dict) and "text" in block)
    raise server.strange_reply()


def account(call: Call) -> str:
    return _server(call).account(call.model or DEFAULT_MODEL)


def _server(call: Call) -> Server:
    return locate(call, "ANTHROPIC", "https://api.anthropic.com", "/v1/messages")


def _unbounded(schema: Json) -> Json:
    """Moves a schema's bounds into its descriptions, since the API refuses them. We still check them in the reply."""
    node = {key: value for key, value in schema.items() if key not in _BOUNDS}
    if bounds := ", ".join(f"{key} {schema[key]}" for key in _BOUNDS if key in schema):
        node["description"] = f"{node.get('description', '')} ({bounds})".strip()
    if "properties" in node:
        node["properties"] = {name: _unbounded(part) for name, part in node["properties"].items()}
    if node.get("items"):
        node["items"] = _unbounded(node["items"])
    if "anyOf" in node:
        node["anyOf"] = [_unbounded(part) for part in node["anyOf"]]
    return node
