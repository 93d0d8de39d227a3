"""Find and run NVIDIA's programs.

    nvcc = require("nvcc")
    nvcc.run(["main.cu", "-o", "main"])  # InputError with the compiler's own message if it fails

Finding a tool starts no process, so a warm cache never waits for one.
"""

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warpcount import storage
from warpcount.errors import InputError
from warpcount.patterns import regex
from warpcount.toolchain.processes import run_captured

_GET_COMPILER = "Put the CUDA toolkit on the PATH, or run `pip install 'warpcount[nvcc]'`"
_MENDS = {
    **dict.fromkeys(("nvcc", "ptxas", "nvlink"), _GET_COMPILER),
    "nvdisasm": "Run `pip install nvidia-cuda-nvdisasm`",
}

_ERROR = regex(r"\b(?:error|fatal)[^:;\"]*:|undefined reference|multiple definition|cannot find", re.IGNORECASE)
_SUMMARY = regex(r"collect2|ptxas fatal : Ptx assembly aborted")
_ERRORS_SHOWN = 4


class ToolError(InputError):
    """A program refused its input. The message is the program's own."""


def errors_in(log: str) -> str:
    """The first errors of a compiler's log, in its own words and on one line."""
    lines = [" ".join(line.split()) for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if _ERROR.search(line) and not _SUMMARY.match(line)] or lines
    shown = "; ".join(error[:500].rstrip(".") for error in errors[:_ERRORS_SHOWN])
    return shown + (f"; and {len(errors) - _ERRORS_SHOWN} more" if len(errors) > _ERRORS_SHOWN else "")


@dataclass(frozen=True)
class Output:
    stdout: bytes
    stderr: str


@dataclass(frozen=True)
class Tool:
    name: str
    path: Path
    origin: str
    """Where it was found: `PATH`, `wheel`, `search`, or an environment variable."""

    @property
    def identity(self) -> str:
        """For cache keys: it changes when the program does."""
        status = self.path.stat()
        return f"{self.path.resolve()} {status.st_size} {status.st_mtime_ns}"

    @property
    def version(self) -> str:
        """Such as `13.0.88`. This starts the program, once."""
        return _version(self, self.identity)

    def run(
        self, arguments: Sequence[str | Path], cwd: Path | None = None, environment: dict[str, str] | None = None
    ) -> Output:
        try:
            done = run_captured([self.path, *arguments], cwd, environment)
        except OSError as error:
            raise InputError(f"Cannot start {self.path}: {error.strerror}.") from error
        stderr = done.stderr.decode(errors="replace")
        if done.returncode:
            said = (stderr or done.stdout.decode(errors="replace")).strip()
            raise ToolError(said or f"{self.name} ended with status {done.returncode}.")
        return Output(done.stdout, stderr)

    def key(self, *parts: bytes | str) -> str:
        return storage.digest(self.identity, *parts)


@cache
def _version(tool: Tool, identity: str) -> str:
    found = re.search(rb", V(\d[\d.]*)", tool.run(["--version"]).stdout)
    return found[1].decode() if found else "unknown"


def find(name: str) -> Tool | None:
    return next((tool for tool in _candidates(name) if tool.path.is_file()), None)


def require(name: str) -> Tool:
    tool = find(name)
    if tool is None:
        raise InputError(f"{name} was not found. {_MENDS[name]}.")
    return tool


def older_nvdisasms() -> Iterator[Tool]:
    """For code that the wheel's refuses: the one that the user named, or else every other that is installed."""
    if named := os.environ.get("WARPCOUNT_OLD_NVDISASM"):
        yield _named_nvdisasm(named)
        return
    prefixes = filter(None, (os.environ.get("CONDA_PREFIX"), sys.prefix))
    folders = [*os.get_exec_path(), *(f"{prefix}/bin" for prefix in prefixes)]
    triton = importlib.util.find_spec("triton")
    folders += [f"{root}/backends/nvidia/bin" for root in (triton and triton.submodule_search_locations) or ()]
    paths = [
        *(tool.path for place in (_in_toolkit, _in_cuda_home) for tool in place("nvdisasm")),
        *(Path(folder, "nvdisasm") for folder in folders if os.path.isabs(folder)),
        *sorted(Path("/usr/local").glob("cuda-*/bin/nvdisasm"), reverse=True),
    ]
    for path in dict.fromkeys(path.resolve() for path in paths if os.path.isfile(path)):
        yield Tool("nvdisasm", path, "search")


def _named_nvdisasm(named: str) -> Tool:
    path = shutil.which(named)
    if path is None:
        raise InputError(f"{named} is not a program. Give the path of an older nvdisasm.")
    return Tool("nvdisasm", Path(path).absolute(), "WARPCOUNT_OLD_NVDISASM")


def _candidates(name: str) -> Iterator[Tool]:
    # Counts belong to a compiler, so the user's comes first. The wheel's disassembler is the newest.
    places = (in_wheel, _in_toolkit) if name == "nvdisasm" else (_in_toolkit, in_wheel)
    for place in (*places, _in_cuda_home):
        yield from place(name)


def _in_toolkit(name: str) -> Iterator[Tool]:
    if path := shutil.which(name):
        yield Tool(name, Path(path).absolute(), "PATH")
    if nvcc := shutil.which("nvcc"):
        yield Tool(name, Path(nvcc).resolve().with_name(name), "PATH")


def in_wheel(name: str) -> Iterator[Tool]:
    package = importlib.util.find_spec("nvidia")
    for folder in (package and package.submodule_search_locations) or ():
        for path in sorted(Path(folder).glob(f"cu[0-9]*/bin/{name}"), reverse=True):
            yield Tool(name, path, "wheel")


def _in_cuda_home(name: str) -> Iterator[Tool]:
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        if folder := os.environ.get(variable):
            yield Tool(name, Path(folder, "bin", name).absolute(), variable)
