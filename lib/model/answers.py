"""Makes the JSON schema that a model is given for a type, and parses its reply into that type."""

import json
import re
from typing import Any, TypeVar

import msgspec

from lib.model.call import ModelFailure
from lib.privacy.redaction import redact
from lib.text import clean

T = TypeVar("T")
_WRAPPING = re.compile(r"\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?)?", re.DOTALL)


def schema_of(shape: type) -> dict[str, Any]:
    """Returns a type's JSON schema. It is strict and has no references, as constrained decoding needs."""
    schema = msgspec.json.schema(shape)

    def tighten(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]] | node
        node = {key: value for key, value in node.items() if key not in ("default", "title", "$ref", "$defs")}
        if "properties" in node:
            properties = {name: tighten(part) for name, part in node["properties"].items()}
            node |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        if node.get("items"):
            node["items"] = tighten(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [tighten(part) for part in node["anyOf"]]
        if "enum" in node and all(isinstance(choice, str) for choice in node["enum"]):
            node["type"] = "string"
        return node

    return tighten(schema)


def parse(reply: str, shape: type[T], schema: dict[str, Any]) -> T:
    """Returns the redacted reply as `shape`. No error quotes the reply, since it may repeat the user's words."""
    try:
        # The standard decoder, because msgspec refuses a whole reply for one lone surrogate.
        value = _scrubbed(json.loads(_WRAPPING.sub("", reply, count=1).rstrip().removesuffix("```"), strict=False))
    except (ValueError, RecursionError):
        raise invalid("was not JSON" if reply.strip() else "was empty") from None
    # Where every field has a default, {"error": …} would pass as an answer with nothing to say.
    if isinstance(value, dict) and schema.get("properties") and value.keys().isdisjoint(schema["properties"]):
        raise invalid("had none of the fields asked for")
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        place = re.search(r"`\$[\w.\[\]]*`$|(?<=required field )`\w+`$", str(error))
        raise invalid(f"had the wrong shape at {place[0]}" if place else "had the wrong shape") from None


def invalid(fault: str) -> ModelFailure:
    return ModelFailure("invalid", f"The model's answer {fault}; if this goes on, choose a stronger `model`.")


def _scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean(key): _scrubbed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item) for item in value]
    return redact(clean(value)) if isinstance(value, str) else value
