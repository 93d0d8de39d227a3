"""Any result to JSON and back."""

import importlib
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from warpcount.errors import InputError
from warpcount.results.common import SCHEMA, Document

MODULES = {
    "count": "launch",
    "sweep": "sweep",
    "time": "timing",
    "time_sweep": "time_sweep",
    "run": "program",
    "check": "check",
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
_GAP = b"\0"
"""No JSON holds this byte."""
_PIECE_BYTES = 1 << 16
SNIFFED_BYTES = 1 << 16


class NotAResult(InputError):
    """The file is JSON of some other kind."""


class _Header(msgspec.Struct):
    schema: int
    command: str


def encode_result(result: Document) -> bytes:
    return b"".join(json_pieces(result))


def json_pieces(result: Document) -> Iterator[bytes]:
    """Long lists come a few items at a time, so that writing a result takes little memory."""
    lists = {name: value for name, value in asdict(result).items() if isinstance(value, tuple) and value}
    start, *rests = msgspec.json.encode(replace(result, **dict.fromkeys(lists, msgspec.Raw(_GAP)))).split(_GAP)
    yield start
    for items, rest in zip(lists.values(), rests, strict=True):
        done, count = 0, 1
        while done < len(items):
            piece = msgspec.json.encode(items[done : done + count])
            yield b"," if done else b"["
            yield piece[1:-1]
            done, count = done + count, min(2 * count, 1 + count * _PIECE_BYTES // len(piece))
        yield b"]" + rest
    yield b"\n"


def result_type(command: str) -> type[Document]:
    importlib.import_module(f"warpcount.results.{MODULES[command]}")
    return next(kind for kind in Document.__subclasses__() if kind.__struct_config__.tag == command)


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
    kind = result_type(header.command)
    try:
        result = msgspec.json.decode(text, type=kind, strict=False)
        return sys.modules[kind.__module__].expanded(result) if header.command == "run" else result
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is a damaged result ({error}). Save it again.") from error
