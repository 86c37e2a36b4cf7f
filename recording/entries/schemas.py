"""A type's JSON schema. It can refer only to itself, so checking an entry never fetches anything."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from lib.errors import BadInput
from lib.text import clip, one_line
from recording.entries import payloads


def check(schema: Any) -> None:
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise BadInput('The schema must be a JSON Schema object; write it like {"type": "object"}.')
    payloads.parse(payloads.dump(schema), "The schema")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise BadInput(f"The schema is wrong at {error.json_path}: {_brief(error.message)}; mend it.") from None
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for _, key, target in payloads.walk(schema):
        if key in ("$ref", "$dynamicRef") and isinstance(target, str):
            try:
                resolver.lookup(target)
            except (Unresolvable, ValueError):
                raise _outside(target) from None


def validate(schema: dict[str, Any], value: Any, name: str) -> None:
    # Without a registry of its own, jsonschema would fetch what it cannot find.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
    except Unresolvable as missing:
        raise _outside(missing.ref) from None
    except RecursionError:
        raise BadInput(f"The schema of {name} refers to itself without end; create the type anew.") from None
    if error:
        fault = f"at {_brief(error.json_path)}: {_brief(error.message)}"
        raise BadInput(f"The payload does not fit {name} {fault}; `episodic types info {name}` shows the schema.")


def _outside(target: str) -> BadInput:
    return BadInput(f"The schema refers to {_brief(target)}, which is not in it and is never fetched; put it in $defs.")


def _brief(text: str) -> str:
    return clip(one_line(text), 200)
