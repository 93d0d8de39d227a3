"""Find the device code in host objects, executables and shared libraries."""

import re
from collections.abc import Iterator

from warpcount.code import elf, fatbin
from warpcount.code.cubin import header_arch
from warpcount.code.damage import Damaged
from warpcount.code.images import Bundle, Image
from warpcount.code.window import Window
from warpcount.patterns import regex

_LINKED, _RELOCATABLE = ".nv_fatbin", "__nv_relfatbin"
_NOT_DATA = (_RELOCATABLE, ".debug", ".eh_frame")
_CHUNK = 1 << 20
_BARE_CUBIN = regex(rb"\x7fELF\x02\x01\x01[\x33\x41].{10}\xbe\x00", re.DOTALL)
_LONGEST_SIGNATURE = 64
"""With the headers that tell a real fatbin."""
_PROGBITS = 1
_EXECUTABLE = 4


def in_fatbins(window: Window, origin: str) -> Iterator[Bundle]:
    """Fatbins laid end to end, with zeros between them."""
    at = 0
    while at < len(window):
        head = window[at : at + 4096]
        if zeros := len(head) - len(head.lstrip(b"\0")):
            at += zeros
            continue
        bundle, size = fatbin.read_fatbin(window.part(at, len(window) - at), origin)
        yield bundle
        at += size


def in_elf(window: Window, origin: str) -> Iterator[Bundle]:
    header = elf.read_header(window[: elf.HEADER_BYTES], origin)
    sections = elf.read_sections(header, window, origin)
    if not sections:
        yield from embedded(window, origin)
    if sum(section.size for section in sections[1:] if section.has_bytes) > len(window):
        raise Damaged(origin, "its sections overlap")
    # A program built with -rdc keeps its objects' code beside the linked code that really runs.
    own = _LINKED if any(section.name == _LINKED for section in sections) else _RELOCATABLE
    for section in sections:
        content = window.part(section.offset, section.size)
        if section.name == own and section.has_bytes:
            yield from in_fatbins(content, origin)
        elif section.type == _PROGBITS and not section.flags & _EXECUTABLE and not section.name.startswith(_NOT_DATA):
            yield from embedded(content, origin)


def embedded(window: Window, origin: str) -> Iterator[Bundle]:
    """The fatbins and bare cubins among other data, where libraries keep those that they load themselves."""
    start = 0
    while start < len(window):
        chunk, at = window[start : start + _CHUNK + _LONGEST_SIGNATURE], 0
        next_fatbin = -1
        while at < min(len(chunk), _CHUNK):
            if next_fatbin < at:
                next_fatbin = chunk.find(fatbin.SIGNATURE, at) % (len(chunk) + 1)  # the end, if there is none
            bare = _BARE_CUBIN.search(chunk, at, next_fatbin + _LONGEST_SIGNATURE)
            found = min(bare.start(), next_fatbin) if bare else next_fatbin
            if found >= min(len(chunk), _CHUNK):
                break
            bundle, size = Bundle(), 1
            rest = window.part(start + found, len(window) - start - found)
            if found != next_fatbin:
                bundle, size = _cubin(rest, origin)
            elif fatbin.looks_real(chunk[found : found + _LONGEST_SIGNATURE]):
                bundle, size = fatbin.read_fatbin(rest, origin)
            if bundle:
                yield bundle
            at = found + size
        start += max(at, _CHUNK)


def _cubin(window: Window, origin: str) -> tuple[Bundle, int]:
    try:
        header = elf.read_header(window[: elf.HEADER_BYTES], origin)
        sections = elf.read_sections(header, window, origin)
    except Damaged:
        return [], 1  # a header that a program keeps as a template
    if not any(section.name.startswith(".text.") for section in sections):
        return [], 1
    ends = [section.offset + section.size for section in sections if section.has_bytes]
    size = max(header.segments_end, header.sections_at + len(sections) * header.section_format.size, *ends)
    return [Image("cubin", origin, window.part(0, size), header_arch(header))], size
