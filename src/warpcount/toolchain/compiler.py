"""Compile CUDA source and PTX to cubins, and cache the answers by content."""

import codecs
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from warpcount import storage
from warpcount.errors import InputError
from warpcount.patterns import regex
from warpcount.toolchain.disassembler import OLDEST_IN_WHEEL
from warpcount.toolchain.headers import ENVIRONMENT, HeaderSearch, any_saved_since, digest_of, header_search
from warpcount.toolchain.processes import scratch_folder
from warpcount.toolchain.reading import FilesRead, files_read, logged_reads, logging_reads
from warpcount.toolchain.targets import Target, supported_archs
from warpcount.toolchain.tools import Tool, ToolError, errors_in, require

DEFAULT_ARCH = "sm_90"

_SHELF = "builds-3"
_LATER_ISA = regex(r"Unsupported \.version ([\d.]+); current version is '([\d.]+)'")
_VERSION = regex(rb"^(\s*\.version\s+)[\d.]+", re.MULTILINE)
_SPILLS = regex(r"Function properties for (\S+)\n.*?(\d+) bytes spill stores, (\d+) bytes spill loads")
_SHELL_CHARACTERS = regex(r'[$`"\\,\n]')
_FEWER_PAGE_FAULTS = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"}
"""They are a quarter of the time that ptxas takes for a small module, and a library can have hundreds."""


class Build(msgspec.Struct, frozen=True):
    cubin: bytes
    ptx: bytes
    compiler: str
    seconds: float
    """How long it took when it was really compiled."""
    spills: dict[str, tuple[int, int]]
    """Bytes of spill stores and loads, by function."""
    headers: tuple[tuple[bytes, str], ...] = ()
    """Each included file's path and digest."""
    search: HeaderSearch = HeaderSearch()
    read: FilesRead = FilesRead()
    log: str = ""
    """What ptxas said, where it was called by itself."""


def compile_source(source: Path | bytes, arch: str | Target, flags: Sequence[str] = ()) -> Build:
    """Compile a file, or text that is in no file, with line information."""
    nvcc = require("nvcc")
    target = Target(arch, arch) if isinstance(arch, str) else arch
    text, folder = (source, Path.cwd()) if isinstance(source, bytes) else (source.read_bytes(), source.parent)
    name = "stdin.cu" if isinstance(source, bytes) else str(source.absolute())
    given = name if isinstance(source, bytes) else str(source)  # for `__FILE__`, which a kernel may print
    settings = [os.environ.get(variable, "") for variable in ENVIRONMENT]
    rests_on_folder = flags or any(settings) or isinstance(source, bytes)
    key = nvcc.key(text, name, given, target.flag, os.getcwd() if rests_on_folder else "", *settings, *flags)
    if stored := storage.recall(_SHELF, key):
        build = msgspec.msgpack.decode(stored, type=Build)
        if all(digest_of(path) == digest for path, digest in build.headers) and build.search.finds_the_same():
            return build

    with scratch_folder() as work:
        if isinstance(source, bytes) or _SHELL_CHARACTERS.search(name):
            inputs = _stand_in(work, given, text, folder)
        else:
            inputs = [f"./{given}" if given.startswith(("-", "@")) else given]
        (work / "kept").mkdir()
        options, environment = with_plain_includes(["-x", "cu", "-cubin", target.flag, "-Xptxas", "-v", *flags])
        if not {"-G", "--device-debug"} & set(flags):
            options.append("-lineinfo")
        outputs = ["-o", work / "out.cubin", "-MD", "-MF", work / "out.d", "-keep", "-keep-dir", work / "kept"]
        environment |= logging_reads(work / "read")
        started, began = time.perf_counter(), time.time()
        try:
            log = nvcc.run([*options, *inputs, *outputs], environment=environment).stderr  # type: ignore[list-item]
        except ToolError as error:
            if "Unsupported gpu architecture" in str(error):
                raise _unsupported(target.virtual if target.virtual[3:] in str(error) else target.arch, nvcc) from error
            raise ToolError(f"nvcc could not compile {Path(name).name}: {errors_in(str(error))}.") from error
        seconds = time.perf_counter() - started
        if not (work / "out.cubin").exists():
            given = " ".join(flags)
            raise InputError(f"nvcc wrote no cubin with the flags {given}. Leave out those that name a phase.")
        headers = _headers(work, folder)
        read = [*headers, *_option_files(flags)]
        link = os.fsencode(work / "folder"), os.fsencode(folder.absolute())
        included = [*logged_reads(work / "read"), *([] if isinstance(source, bytes) else [os.fsencode(source)])]
        build = Build(
            cubin=(work / "out.cubin").read_bytes(),
            ptx=b"".join(path.read_bytes() for path in (work / "kept").glob("*.ptx")),
            compiler=f"nvcc {nvcc.version}",
            seconds=seconds,
            spills=_spills(log),
            headers=tuple((path, digest_of(path)) for path in read),
            search=header_search([os.fsencode(folder.absolute() / Path(name).name), *read], flags, text),
            read=files_read(included, flags, link),
        )
    if not any_saved_since(began, build.search.found):
        storage.remember(_SHELF, key, msgspec.msgpack.encode(build))
    return build


def assemble(ptx: bytes, arch: str, flags: Sequence[str] = ()) -> Build:
    """Turn PTX into SASS, as the driver does when a program has none for its GPU."""
    ptxas = require("ptxas")
    # ptxas refuses bytes beyond ASCII even in a comment, and this is how a path has them.
    if not ptx.isascii():
        ptx = re.sub(rb"[\x80-\xff]", lambda byte: b"\\%03o" % ord(byte[0]), ptx)
    options = [f"-arch={arch}", "-v", *(flag for flag in flags if flag != "-g")]
    if "-g" in flags or (b"debug" in ptx and re.search(rb"^\s*\.target[^\n]*\bdebug\b", ptx, re.MULTILINE)):
        options = [*(option for option in options if not option.startswith("-O")), "-g"]
    elif re.search(rb"\.loc\s", ptx) and re.search(rb"^\s*\.loc\s", ptx, re.MULTILINE):
        options.append("-lineinfo")

    def make() -> bytes:
        with scratch_folder() as scratch:
            started = time.perf_counter()
            try:
                log = _run_ptxas(ptxas, options, ptx, scratch)
            except ToolError as error:
                raise ToolError(f"ptxas could not assemble the PTX for {arch}: {error}") from error
            seconds = time.perf_counter() - started
            cubin = Path(scratch, "out.cubin").read_bytes()
        return msgspec.msgpack.encode(Build(cubin, b"", f"ptxas {ptxas.version}", seconds, _spills(log), log=log))

    return msgspec.msgpack.decode(storage.cached(_SHELF, ptxas.key(ptx, *options), make), type=Build)


def _run_ptxas(ptxas: Tool, options: list[str], ptx: bytes, folder: Path) -> str:
    """A toolkit stamps its own ISA version on all of its PTX, most of which an earlier ptxas can read."""

    def attempt(text: bytes) -> str:
        (folder / "input.ptx").write_bytes(text)
        return ptxas.run([*options, "input.ptx", "-o", "out.cubin"], folder, _FEWER_PAGE_FAULTS | os.environ).stderr

    try:
        return attempt(ptx)
    except ToolError as error:
        later = _LATER_ISA.search(str(error))
        if later is None:
            raise ToolError(f"{errors_in(str(error))}.") from error
    try:
        return attempt(_VERSION.sub(rb"\g<1>" + later[2].encode(), ptx, count=1))
    except ToolError as error:
        raise ToolError(
            f"its ISA version is {later[1]}, and it uses something that ptxas {ptxas.version}, which knows {later[2]}, "
            f"does not take ({errors_in(str(error))}). Put a later CUDA toolkit on the PATH, or give the cubin."
        ) from error


def with_plain_includes(options: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Options and an environment for nvcc. An `-I` folder whose name its shell would change goes by CPATH."""
    odd = [o for o in options if o.startswith("-I") and _SHELL_CHARACTERS.search(o) and os.path.isdir(o[2:])]
    folders = [option[2:] for option in odd] + [os.environ.get("CPATH", "")]
    environment = {**os.environ, "CPATH": ":".join(filter(None, folders))} if odd else dict(os.environ)
    return [option for option in options if option not in odd], environment


def _unsupported(arch: str, nvcc: Tool) -> InputError:
    supported = supported_archs()
    if arch.startswith(("sm_70", "sm_72", "sm_101")):
        other = "The nvcc of CUDA 12.9 can, if it is first on the PATH."
    elif int(arch[3:].rstrip("af")) < OLDEST_IN_WHEEL:
        other = "Code older than sm_70 is not executed, but `warpcount static` counts its cubin or listing."
    else:
        other = "If a later nvcc knows it, put that first on the PATH."
    return InputError(f"nvcc {nvcc.version} cannot compile for {arch}. Choose one of {', '.join(supported)}. {other}")


def _stand_in(work: Path, name: str, text: bytes, folder: Path) -> list[str]:
    """nvcc passes paths through a shell, so it gets a plain path to a copy that keeps the real name in its lines."""
    quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
    (work / "input.cu").write_bytes(f'#line 1 "{quoted}"\n'.encode() + text.removeprefix(codecs.BOM_UTF8))
    (work / "folder").symlink_to(folder.absolute())
    return [str(work / "input.cu"), f"-I{work / 'folder'}"]


def _headers(work: Path, folder: Path) -> list[bytes]:
    rule = (work / "out.d").read_bytes().partition(b" : ")[2].replace(b"\\\n", b" ")
    paths = [path.replace(b"\\ ", b" ") for path in re.findall(rb"(?:\\ |\S)+", rule)]
    paths = [path.replace(os.fsencode(work / "folder"), os.fsencode(folder.absolute())) for path in paths]
    # A `#line` puts any name on the list, such as that of a device with no end.
    paths = [path for path in paths if not path.startswith(os.fsencode(work)) and os.path.isfile(path)]
    return sorted({os.path.join(os.getcwdb(), path) for path in paths})


def _option_files(flags: Sequence[str]) -> list[bytes]:
    """Flags can name files of further flags, which the list of headers leaves out."""
    named = (flag.rpartition("=")[2] for flag in flags)
    return [os.fsencode(os.path.abspath(path)) for path in named if os.path.isfile(path)]


def _spills(log: str) -> dict[str, tuple[int, int]]:
    return {name: (int(stores), int(loads)) for name, stores, loads in _SPILLS.findall(log)}
