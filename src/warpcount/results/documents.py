"""Any result to JSON and back."""

import importlib
import json
import os
import re
from pathlib import Path

import msgspec

from warpcount.errors import InputError
from warpcount.results.common import SCHEMA, Document

MODULES = {
    "count": "launch",
    "sweep": "sweep",
    "time": "timing",
    "time_sweep": "time_sweep",
    "run": "program",
    "static": "static",
    "diff": "diff",
    "compare": "comparison",
    "issue": "issue",
    "explain": "explain",
    "doctor": "doctor",
}
"""The module that defines the result with each `command` tag."""


_OBJECT = re.compile(r'\s*+\{\s*+"')
_AMONG_WORDS = re.compile(r'^\{\s*+"command"\s*+:\s*+"(?:' + "|".join(MODULES) + ')"', re.MULTILINE)
"""`run --json` prints below what the program wrote, and a paste may stand in a Markdown fence."""
SNIFFED_BYTES = 1 << 16


class NotAResult(InputError):
    """The file is JSON of some other kind."""


class _Header(msgspec.Struct):
    schema: int
    command: str


def encode_result(result: Document) -> bytes:
    return msgspec.json.encode(result) + b"\n"


def looks_like_result(start: bytes) -> bool:
    """Whether a file that starts so holds a JSON object, and so a result rather than code."""
    text = start.decode(json.detect_encoding(start), errors="replace")
    return bool(_OBJECT.match(text) or _AMONG_WORDS.search(text))


def read_result(path: str | os.PathLike[str]) -> Document:
    """Open what `--json` or `-o FILE.json` saved, in this release or an earlier one."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return decode_result(data, os.fspath(path))


def _object_in(text: str) -> str:
    start = None if _OBJECT.match(text) else _AMONG_WORDS.search(text)
    return text[start.start() : text.rfind("}") + 1] if start else text


def decode_result(data: bytes, name: str) -> Document:
    mend = "Save one with `--json` or `-o FILE.json`."
    try:
        text = _object_in(data.decode(json.detect_encoding(data)))
        header = msgspec.json.decode(text, type=_Header, strict=False)
    except msgspec.ValidationError as error:
        raise NotAResult(f"{name} is JSON, but not a warpcount result. {mend}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged or is not a warpcount result ({error}). {mend}") from error
    if header.schema > SCHEMA or header.command not in MODULES:
        raise InputError(
            f"{name} holds a {header.command!r} result of schema {header.schema}, "
            f"which this warpcount (schema {SCHEMA}) does not know. Upgrade warpcount."
        )
    importlib.import_module(f"warpcount.results.{MODULES[header.command]}")
    kind = next(kind for kind in Document.__subclasses__() if kind.__struct_config__.tag == header.command)
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is a damaged result ({error}). Save it again.") from error
