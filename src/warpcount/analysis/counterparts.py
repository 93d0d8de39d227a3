"""Finds what a profiled launch stands for: a saved launch, or a kernel's code."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from warpcount.code.library import Library, open_bytes, open_library
from warpcount.code.model import KernelCode
from warpcount.errors import InputError, WarpcountError
from warpcount.results.common import Document
from warpcount.results.documents import looks_like_result, read_result
from warpcount.results.explain import UNNAMED, ProfiledLaunch
from warpcount.results.launch import LaunchResult
from warpcount.results.names import demangle, same_signature, unqualified_name
from warpcount.results.program import ProgramResult
from warpcount.results.timing import CYCLES, DURATION, Prediction, TimeResult


class Found(NamedTuple):
    library: Library
    code: KernelCode


class SavedLaunches:
    """A kernel's launches are matched in order, and one saved launch stands for all of its size."""

    def __init__(self, launches: Sequence[LaunchResult | TimeResult], program: ProgramResult | None = None) -> None:
        self._launches, self._program = launches, program
        self._turns: Counter[object] = Counter()
        self.names = list(dict.fromkeys(one.kernel for one in launches))

    def find(self, launch: ProfiledLaunch) -> LaunchResult | TimeResult | None:
        name = _closest(launch, self.names)
        same = [one for one in self._launches if one.kernel == name]
        same = [one for one in same if launch.grid in (None, one.grid) and launch.block in (None, one.block)]
        key = (launch.file, name, launch.grid, launch.block)
        turn = self._turns[key] if len(same) > 1 else 0
        self._turns[key] += launch.invocations
        return same[turn] if turn < len(same) else None

    def prediction(self, launch: LaunchResult) -> Prediction | None:
        """What `run --time` left among a launch's metrics."""
        metrics: dict[str, float] = {name: value for name in (DURATION, CYCLES) if (value := launch.metrics.get(name))}
        program = self._program
        return Prediction(program.gpu, "carried", program.expected_error, metrics) if program and metrics else None


class ProfiledCode:
    """The code at `path`, or else the cubins inside each report."""

    def __init__(
        self, path: str | None, arch: str | None, flags: Sequence[str], cubins: Mapping[str, Sequence[bytes]]
    ) -> None:
        self._path, self._arch, self._flags, self._cubins = path, arch, flags, cubins
        self._libraries: dict[str | None, list[Library]] = {}
        self._found: dict[tuple[str, str, str | None], Found | None] = {}

    @property
    def names(self) -> list[str]:
        return [name for libraries in self._libraries.values() for library in libraries for name in library.names]

    def find(self, launch: ProfiledLaunch) -> Found | None:
        key = (launch.file, launch.kernel, launch.arch)
        if key not in self._found:
            self._found[key] = self._search(launch)
        return self._found[key]

    def _search(self, launch: ProfiledLaunch) -> Found | None:
        for library in self._libraries_for(launch):
            if name := _closest(launch, library.names):
                try:
                    return Found(library, library.kernel(name))
                except WarpcountError:
                    if self._path:
                        raise
                    return None  # the report's own rows are still there
        return None

    def _libraries_for(self, launch: ProfiledLaunch) -> list[Library]:
        key = launch.arch if self._path else launch.file
        if key not in self._libraries:
            if self._path:
                self._libraries[key] = [_open(self._path, self._arch, launch.arch, self._flags)]
            else:
                self._libraries[key] = list(_readable(self._cubins.get(launch.file, ())))
        return self._libraries[key]


def name_of(code: str | Document | None) -> str:
    return code if isinstance(code, str) else "the result"


def counterparts_in(
    code: str | Document | None, arch: str | None, flags: Sequence[str], cubins: Mapping[str, Sequence[bytes]]
) -> SavedLaunches | ProfiledCode:
    if not isinstance(code, Document) and not (code and _is_result(code)):
        return ProfiledCode(code, arch, flags, cubins)
    saved = code if isinstance(code, Document) else read_result(code)
    if isinstance(saved, ProgramResult):
        return SavedLaunches(saved.launches, saved)
    if isinstance(saved, LaunchResult | TimeResult):
        return SavedLaunches([saved])
    raise InputError(f"{name_of(code)} holds no launch. Give code, or a result that `count`, `time` or `run` saved.")


def _is_result(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as stream:
        return looks_like_result(stream.read(64))


def _open(path: str, asked: str | None, profiled: str | None, flags: Sequence[str]) -> Library:
    """The code for the profiled GPU if there is any, and else whatever the file has."""
    if profiled and not asked and path != "-":
        with suppress(InputError):
            return open_library(path, profiled, flags)
    return open_library(path, asked, flags)


def _readable(cubins: Sequence[bytes]) -> Iterator[Library]:
    for cubin in cubins:
        with suppress(InputError):  # the report's own rows are still there
            yield open_bytes(cubin)


def _closest(launch: ProfiledLaunch, names: Sequence[str]) -> str | None:
    """The one mangled name that a profiler's spelling means."""
    if exact := {launch.mangled, launch.kernel} & set(names):
        return exact.pop()
    if launch.kernel == UNNAMED:
        return names[0] if len(names) == 1 else None
    plain = unqualified_name(launch.kernel)
    found = [name for name in names if plain.lstrip("_") in name and unqualified_name(name) == plain]
    if len(found) > 1:
        found = [name for name in found if same_signature(demangle(name), launch.kernel)]
    return found[0] if len(found) == 1 else None
