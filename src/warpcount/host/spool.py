"""A program's JSON, gathered on disk: with every launch's rows, it can be far larger than memory should be."""

import hashlib
from collections.abc import Iterator
from typing import IO

import msgspec
from msgspec.structs import replace

from warpcount.results.documents import encode_result
from warpcount.results.launch import LaunchResult
from warpcount.results.program import ProgramResult

_OPENING = b'"launches":['


class Spool:
    def __init__(self, file: IO[bytes], is_compact: bool = False) -> None:
        self._file, self._is_compact = file, is_compact
        self._labels: list[str] = []
        self._last: dict[str, tuple[LaunchResult, bytes]] = {}
        """A repeated launch has the very same result."""

    def add(self, launch: LaunchResult) -> None:
        last, encoded = self._last.get(launch.kernel, (None, b""))
        if launch is not last:
            encoded = msgspec.json.encode(launch)
            self._last[launch.kernel] = launch, encoded
        self._file.write(encoded + b"\n")
        self._labels.append(_labels_of(launch))

    def write(self, result: ProgramResult, stream: IO[bytes]) -> None:
        head, _, tail = encode_result(replace(result, launches=())).partition(_OPENING)
        stream.write(head + _OPENING)
        places: dict[bytes, int] = {}
        order = []
        for index, line in enumerate(self._lines(result)):
            if self._is_compact:
                written = len(places)
                order.append(places.setdefault(hashlib.sha256(line).digest(), written))
                if order[-1] < written:
                    continue
            stream.write(b"," * bool(index) + line)
        if order:
            tail = encode_result(replace(result, launches=(), launch_order=tuple(order))).partition(_OPENING)[2]
        stream.write(tail)
        stream.flush()

    def _lines(self, result: ProgramResult) -> Iterator[bytes]:
        self._file.seek(0)
        for line, label, launch in zip(self._file, self._labels, result.launches, strict=False):
            if _labels_of(launch) != label:  # a race with later work came to light
                line = msgspec.json.encode(_relabelled(msgspec.json.decode(line, type=LaunchResult), launch))
            yield line.removesuffix(b"\n")


def _labels_of(launch: LaunchResult) -> str:
    return "".join([launch.certainty, *(child.result.certainty for child in launch.children)])


def _relabelled(whole: LaunchResult, kept: LaunchResult) -> LaunchResult:
    pairs = zip(whole.children, kept.children, strict=True)
    children = tuple(replace(child, result=_relabelled(child.result, late.result)) for child, late in pairs)
    return replace(whole, certainty=kept.certainty, doubts=kept.doubts, children=children)
