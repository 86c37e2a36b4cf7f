"""A type's JSON schema. It can refer only to itself, so checking an entry never fetches anything."""

import json
import signal
import subprocess
import sys
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from lib.errors import BadInput, Problem
from lib.text import clip, one_line
from recording.entries import payloads, validator

MAX_SECONDS = 2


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
    has_pattern = any(key in ("pattern", "patternProperties") for _, key, _ in payloads.walk(schema))
    match _in_own_process(schema, value) if has_pattern else validator.first_fault(schema, value):
        case ["outside", target]:
            raise _outside(target)
        case ["endless"]:
            raise BadInput(f"The schema of {name} refers to itself without end; create the type anew.")
        case ["slow"]:
            cure = "shorten the payload, or create the type anew with a simpler `pattern`"
            raise BadInput(f"Checking the payload against the schema of {name} took over {MAX_SECONDS} s; {cure}.")
        case ["value", path, message]:
            fault = f"at {_brief(path)}: {_brief(message)}"
            raise BadInput(f"The payload does not fit {name} {fault}; `episodic types info {name}` shows the schema.")


def _in_own_process(schema: dict[str, Any], value: Any) -> list[str]:
    """Validates in a child process. A regular expression can run for years, and blocks all other threads."""
    question = json.dumps([MAX_SECONDS, schema, value])
    done = subprocess.run([sys.executable, "-I", validator.__file__], input=question, capture_output=True, text=True)
    if done.returncode == -signal.SIGPROF:
        return ["slow"]
    if done.returncode:
        raise Problem(f"The payload could not be checked ({_brief(done.stderr[-200:])}); try again.")
    return list(json.loads(done.stdout))


def _outside(target: str) -> BadInput:
    return BadInput(f"The schema refers to {_brief(target)}, which is not in it and is never fetched; put it in $defs.")


def _brief(text: str) -> str:
    return clip(one_line(text), 200)
