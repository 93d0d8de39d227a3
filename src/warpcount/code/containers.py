"""Recognise an input by its content, and walk through it to the device code inside."""

import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from warpcount.code import archives, binaries, elf, fatbin, profiled
from warpcount.code.damage import Damaged
from warpcount.code.images import Bundle, Image, Kind, check_size, text_lines
from warpcount.code.resource_logs import is_resource_log
from warpcount.code.texts import in_text, is_saved_result, is_text, text_kind
from warpcount.code.triton import needs_beside
from warpcount.code.window import Window
from warpcount.errors import InputError

STANDARD_INPUT = "-"
MAX_NESTING = 4
"""Archives inside archives."""
MAX_PIPED_BYTES = 16 << 30

_CONTAINERS = (elf.MAGIC, fatbin.MAGIC, archives.AR_MAGIC, archives.ZIP_MAGIC)
_BINARY = (*_CONTAINERS, *profiled.REPORT_MAGICS)
_CODE_SUFFIXES = (".ptx", ".sass", ".cubin", ".fatbin")
_KINDS_READ = "CUDA source, PTX, a cubin, a fatbin, a binary, an archive, a wheel or a SASS listing"


class NoDeviceCode(InputError):
    def __init__(self, origin: str) -> None:
        super().__init__(f"{origin} holds no device code. Give a file that was built with CUDA kernels in it.")


def origin_of(path: str | os.PathLike[str]) -> str:
    """Names an input for users."""
    return "standard input" if path == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")


def bundles_at(path: str | os.PathLike[str]) -> Iterator[Bundle]:
    """The device code in a file, in a folder, or on standard input for `-`."""
    if path != STANDARD_INPUT and os.path.isdir(path):
        return _in_folder(Path(path))
    return _with_metadata(bundles_in(open_window(path), origin_of(path), path), Path(path))


def _with_metadata(bundles: Iterator[Bundle], path: Path) -> Iterator[Bundle]:
    needs = needs_beside(path) if path.suffix.lower() in _CODE_SUFFIXES else None
    return ([replace(image, needs=needs) for image in bundle] for bundle in bundles) if needs else bundles


def open_window(path: str | os.PathLike[str]) -> Window:
    try:
        if path == STANDARD_INPUT:
            if sys.stdin is None:
                raise InputError("Standard input is closed. Pipe the code in, or give its file's name.")
            return _spooled(sys.stdin.buffer, origin_of(path))
        mode = os.stat(path).st_mode
        if stat.S_ISREG(mode):
            return Window.over(Path(path).absolute())
        if not stat.S_ISFIFO(mode):
            raise InputError(f"{origin_of(path)} is a device, not a file. Give {_KINDS_READ}.")
        with open(path, "rb") as pipe:
            return _spooled(pipe, origin_of(path))
    except OSError as error:
        raise InputError(f"Cannot read {origin_of(path)}: {error.strerror}.") from error


def _spooled(pipe: IO[bytes], origin: str) -> Window:
    spool = archives.temporary_file()
    while piece := pipe.read(1 << 20):
        if spool.tell() + spool.write(piece) > MAX_PIPED_BYTES:
            raise InputError(f"{origin} is longer than 16 GiB. Save it to a file first.")
        if spool.tell() == len(piece) and not piece.startswith(_BINARY) and not is_text(Window.over(piece)):
            break  # it will be refused, and may never end
    spool.flush()
    return Window.over(spool)


def bundles_in(window: Window, origin: str, name: str | os.PathLike[str] = STANDARD_INPUT) -> Iterator[Bundle]:
    """The device code in what the user named, which must be of a kind that can hold some."""
    path = Path(name) if name != STANDARD_INPUT and os.path.isfile(name) else None
    head = window[:8]
    if not head:
        raise InputError(f"{origin} is empty. Give {_KINDS_READ}.")
    if head == archives.THIN_MAGIC:
        raise InputError(f"{origin} is a thin archive, which holds only paths. Give the object files that it names.")
    if len(head) < 8 and any(magic.startswith(head) for magic in _CONTAINERS):
        raise Damaged(origin, "it is cut short inside its header")
    if head.startswith(_CONTAINERS):
        allowance = archives.Allowance()
        yield from _paid_for(_in_container(window, origin, 0, allowance), window, allowance)
    elif is_saved_result(window):
        raise InputError(f"{origin} is a saved result and holds no code. `warpcount diff` compares such files.")
    elif head.startswith(profiled.REPORT_MAGICS):
        yield from profiled.in_report(window, origin, path)
    elif is_text(window) and (page := profiled.in_source_page(window, origin)):
        yield page
    elif kind := _kind_of_text(window, path):
        yield in_text(Image(kind, origin, window, path=path))
    else:
        raise InputError(f"{origin} holds no device code that warpcount recognises. Give {_KINDS_READ}.")


def _kind_of_text(window: Window, path: Path | None) -> Kind | None:
    """A log of resources may have a listing's headers, or quote a line of PTX."""
    kind = text_kind(window, path)
    if kind not in ("source", "text cubin") and is_text(window) and is_resource_log(text_lines(window)):
        return "resource log"
    return kind


def _paid_for(bundles: Iterator[Bundle], file: Window, allowance: archives.Allowance) -> Iterator[Bundle]:
    allowance.earn(len(file))
    for bundle in bundles:
        for image in bundle:
            check_size(image.unpacked_size, image.origin)
            allowance.spend(image.unpacked_size, image.origin)
        yield bundle


def _in_container(window: Window, origin: str, depth: int, allowance: archives.Allowance) -> Iterator[Bundle]:
    head = window[: elf.HEADER_BYTES]
    if head.startswith(fatbin.MAGIC):
        yield from binaries.in_fatbins(window, origin)
    elif head.startswith(elf.MAGIC):
        if elf.read_header(head, origin).machine == elf.MACHINE_CUDA:
            yield [Image("cubin", origin, window)]
        else:
            yield from binaries.in_elf(window, origin)
    elif depth >= MAX_NESTING:
        raise InputError(f"{origin} is an archive nested more than {MAX_NESTING} deep. Unpack the outer ones.")
    else:
        is_zip = head.startswith(archives.ZIP_MAGIC)
        members = (
            archives.in_zip(window, origin, _may_hold_code, allowance) if is_zip else archives.in_ar(window, origin)
        )
        for name, member in members:
            yield from _in_member(member, f"{origin}/{name}", depth + 1, allowance)


def _may_hold_code(name: str, head: bytes) -> bool:
    """Among the many files of a folder or an archive, text is read only if its name says that it is code."""
    return head.startswith(_CONTAINERS) or name.lower().endswith(_CODE_SUFFIXES)


def _in_member(window: Window, origin: str, depth: int, allowance: archives.Allowance) -> Iterator[Bundle]:
    if window[:8].startswith(_CONTAINERS):
        yield from _in_container(window, origin, depth, allowance)
    elif origin.lower().endswith(_CODE_SUFFIXES):
        kind = text_kind(window, None)
        if kind not in (None, "source"):
            yield in_text(Image(kind, origin, window))
        elif not origin.lower().endswith(".sass"):  # which is also a stylesheet's suffix
            raise Damaged(origin, "it does not hold the code that its name promises")


def _in_folder(folder: Path) -> Iterator[Bundle]:
    paths, allowance = files_in(folder), archives.Allowance()
    cubins = {path.with_suffix("") for path in paths if path.suffix == ".cubin"}
    for path in paths:
        if path.suffix in (".sass", ".ptx") and path.with_suffix("") in cubins:
            continue
        ptx = path.with_suffix(".ptx")
        if path.suffix == ".cubin" and ptx.is_file():  # one kernel in two forms, as Triton keeps it
            yield [image for bundle in (*_in_file(path, allowance), *_in_file(ptx, allowance)) for image in bundle]
        else:
            yield from _in_file(path, allowance)


def files_in(folder: Path) -> list[Path]:
    """Each file once, though a library comes with links to it."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    paths = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if name != ".git"]
        paths += [path for name in files if os.path.isfile(path := Path(parent, name))]
    unique: dict[Path, Path] = {}
    for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
        unique.setdefault(path.resolve(), path)
    return sorted(unique.values())


def _in_file(path: Path, allowance: archives.Allowance) -> Iterator[Bundle]:
    window = open_window(path)
    return _with_metadata(_paid_for(_in_member(window, origin_of(path), 0, allowance), window, allowance), path)
