"""The JSON Schema of results, generated from their types and from the words that describe those."""

import ast
import inspect
import itertools
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import msgspec

from warpcount.errors import InputError
from warpcount.results.common import SCHEMA
from warpcount.results.documents import MODULES, result_type

_DESCRIPTION = "An unknown figure is null. Later releases may add keys, and a result of an earlier one lacks those."
_REFERENCE = re.compile(r'"#/\$defs/([\w.]+)"')

Schema = dict[str, Any]


def schema(command: str | None = None) -> Schema:
    """The JSON Schema of any result, or of those whose `command` is this one."""
    if command is not None and command not in MODULES:
        raise InputError(f"No result is called {command!r}. Give one of {', '.join(MODULES)}.")
    components = msgspec.json.schema_components(list(map(result_type, MODULES)))
    references, definitions = json.loads(json.dumps(components))  # which makes lists of the tuples among the defaults
    for module, name, field, words in _descriptions():
        properties = (definitions.get(f"{module}.{name}") or definitions.get(name, {})).get("properties", {})
        if field in properties:
            properties[field]["description"] = words
    chosen = [reference for name, reference in zip(MODULES, references, strict=True) if command in (None, name)]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A result of warpcount{f' {command}' if command else ''}, in format {SCHEMA}",
        "description": _DESCRIPTION,
        "oneOf": chosen,
        "$defs": {name: definitions[name] for name in sorted(_needed_by(chosen, definitions))},
    }


def schema_text(command: str | None = None) -> str:
    return json.dumps(schema(command), indent=1) + "\n"


def _descriptions() -> Iterator[tuple[str, str, str, str]]:
    """The module, class, name and docstring of each field that has one. Python itself does not keep those."""
    for module in [name for name in sys.modules if name.startswith(f"{__package__}.")]:
        classes = (
            node for node in ast.parse(inspect.getsource(sys.modules[module])).body if isinstance(node, ast.ClassDef)
        )
        for node in classes:
            for pair in itertools.pairwise(node.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(id=field)), ast.Expr(value=ast.Constant(value=str(words))):
                        yield module, node.name, field, re.sub(r"\bNone\b", "`null`", " ".join(words.split()))


def _needed_by(roots: list[Schema], definitions: dict[str, Schema]) -> set[str]:
    needed: set[str] = set()
    while fresh := set(_REFERENCE.findall(json.dumps(roots))) - needed:
        needed |= fresh
        roots = [definitions[name] for name in fresh]
    return needed
