"""Which of ctest's tests a process belongs to.

ctest does not tell a test its name. So the stand-in marks what ctest starts with ctest's process number and a digest
of the command (native/standin/processes.c), and that digest is looked up among the tests that ctest lists.
"""

import os
import shutil
from collections import defaultdict
from pathlib import Path

import msgspec

from warpcount.native.layout.origins import COMMAND_DIGEST_FACTOR
from warpcount.toolchain.processes import run_captured, scratch_folder

_LOG_FOLDER = "/Testing/Temporary/"


class _Property(msgspec.Struct):
    name: str
    value: object


class _Test(msgspec.Struct):
    name: str
    command: tuple[str, ...] = ()
    properties: tuple[_Property, ...] = ()

    def values(self, name: str) -> list[str]:
        found = next((one.value for one in self.properties if one.name == name), [])
        return list(map(str, found if isinstance(found, list) else [found]))

    def settings(self) -> list[tuple[str, str, bool]]:
        """Each variable that it sets, the value, and whether that is only a part of the whole."""
        found = [(name, value, False) for name, _, value in (one.partition("=") for one in self.values("ENVIRONMENT"))]
        for name, _, change in (one.partition("=") for one in self.values("ENVIRONMENT_MODIFICATION")):
            operation, _, value = change.partition(":")
            found = [(other, was, is_part or other == name) for other, was, is_part in found]
            if operation in ("set", "unset", "reset"):
                found = [setting for setting in found if setting[0] != name]
            if value:
                found.append((name, value, operation != "set"))
        return found


class _Listing(msgspec.Struct):
    tests: tuple[_Test, ...]


class CTests:
    """The tests of every ctest that a run starts."""

    def __init__(self) -> None:
        self._tests: dict[str, dict[str, list[_Test]]] = {}
        """By ctest's process number, and then by digest."""

    def name(self, mark: str, pid: int) -> str:
        """Of the test that process `pid` belongs to, or nothing. Tests that cannot be told apart share their names."""
        ctest, _, digest = mark.partition(" ")
        environment = _environment_of(pid)
        if ctest not in self._tests:
            self._tests[ctest] = defaultdict(list)
            for test in _listed(Path("/proc", ctest), environment.get("CMAKE_CONFIG_TYPE")):
                self._tests[ctest][_digest(test)].append(test)

        def likeness(test: _Test) -> tuple[bool, int]:
            held = [
                value in environment.get(name, "") if is_part else value == environment.get(name)
                for name, value, is_part in test.settings()
            ]
            return all(held), sum(held)

        alike = self._tests[ctest][digest]
        best = max(map(likeness, alike), default=None)
        return " or ".join(dict.fromkeys(test.name for test in alike if likeness(test) == best))


def _environment_of(pid: int) -> dict[str, str]:
    try:
        entries = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
    except OSError:
        return {}
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}


def _digest(test: _Test) -> str:
    digest = 0
    words = [*map(os.path.realpath, test.values("WORKING_DIRECTORY")), *test.command]
    for byte in b"".join(os.fsencode(word) + b"\0" for word in words):
        digest = (digest * COMMAND_DIGEST_FACTOR + byte) % 2**64
    return f"{digest:016x}"


def _listed(ctest: Path, configuration: str | None) -> tuple[_Test, ...]:
    """Asked from a folder of its own, since a listing would overwrite the log of the ctest that is running."""
    try:
        logs = (os.path.realpath(link) for link in (ctest / "fd").iterdir())
        build = next((log.rpartition(_LOG_FOLDER)[0] for log in logs if _LOG_FOLDER in log), None)
        program = shutil.which((ctest / "exe").resolve())
        if build is None or program is None:
            return ()
        with scratch_folder() as folder:
            (folder / "CTestTestfile.cmake").write_bytes(b"subdirs([====[%s]====])\n" % os.fsencode(build))
            options = ["--show-only=json-v1", *(["-C", configuration] if configuration else [])]
            printed = run_captured([program, *options], folder).stdout
        # A script that discovers tests may print before the listing.
        return msgspec.json.decode(printed[printed.rfind(b"\n{\n") + 1 :], type=_Listing).tests
    except (OSError, ValueError):
        return ()
