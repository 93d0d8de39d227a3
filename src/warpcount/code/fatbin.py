"""Fatbins: one translation unit's cubins and PTX, each perhaps compressed."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from warpcount.code.damage import Damaged
from warpcount.code.images import Bundle, Image, Kind
from warpcount.code.window import Window

MAGIC = struct.pack("<I", 0xBA55ED50)
SIGNATURE = MAGIC + struct.pack("<HH", 1, 16)
"""With the version and the header's size."""

_HEADER = struct.Struct("<8sQ")
_ENTRY = struct.Struct("<HHIQI8xI8xQ")
_UNPACKED_SIZE = struct.Struct("<56xQ")
_READ_AT_ONCE = _HEADER.size + _UNPACKED_SIZE.size
"""With the first entry's header: many fatbins have no other."""
_KINDS: dict[int, Kind] = {1: "ptx", 2: "cubin", 8: "lto"}
_LAST_AUXILIARY = 0x40
"""Other kinds up to this one index a cubin or repeat it in another form."""
_CONCATENATED = 0x100
"""Several images that are compressed as one, since CUDA 13.5."""
_TABLE_AT = struct.Struct("<20xI")
_TABLE = struct.Struct("<II")
_MOST_MEMBERS = 256
_ZLIB, _LZ4, _ZSTD = 0x1000, 0x2000, 0x8000
_SPECIFIC, _FAMILY = 0x100000, 0x200000


def looks_real(head: bytes) -> bool:
    """Outside its own section, the signature may be just a constant in a program."""
    if len(head) < _HEADER.size + _ENTRY.size:
        return False
    kind, version, header_size, *_ = _ENTRY.unpack_from(head, _HEADER.size)
    return bool(kind.bit_count() == 1 and version >> 8 == 1 and _ENTRY.size <= header_size < 1 << 20)


def read_fatbin(window: Window, origin: str) -> tuple[Bundle, int]:
    """The images of the fatbin at the window's start, and its size in bytes."""
    if len(window) < _HEADER.size:
        raise Damaged(origin, "it is cut short inside a fatbin's header")
    start = window[:_READ_AT_ONCE]
    signature, size = _HEADER.unpack_from(start)
    at, end = _HEADER.size, _HEADER.size + size
    if signature != SIGNATURE:
        raise Damaged(origin, "a fatbin's header is corrupt")
    if end > len(window):
        raise Damaged(origin, f"a fatbin of {end:,} bytes is cut short at {len(window):,}")
    bundle: Bundle = []
    while at < end:
        holder = start if at == _HEADER.size else window
        head = holder[at : min(at + _UNPACKED_SIZE.size, end)].ljust(_UNPACKED_SIZE.size, b"\0")
        kind, _, header_size, stored_size, packed_size, number, flags = _ENTRY.unpack_from(head)
        following = at + header_size + stored_size
        if header_size < _ENTRY.size or following > end or packed_size > stored_size or kind.bit_count() != 1:
            raise Damaged(origin, "an entry of a fatbin is corrupt")
        is_packed = flags & (_ZLIB | _LZ4 | _ZSTD)
        size = _UNPACKED_SIZE.unpack(head)[0] if is_packed else 0
        unpack = partial(_unpack, flags, size, origin) if is_packed else None
        if kind in _KINDS or kind == _CONCATENATED:
            stored = window.part(at + header_size, packed_size if is_packed else stored_size)
            if kind == _CONCATENATED:
                members = list(_members(window[at : at + min(header_size, 1 << 20)], stored, unpack, origin))
                bundle += [*(replace(first, unpacked_size=size) for first in members[:1]), *members[1:]]
            else:
                arch = _arch(number, flags, origin)
                bundle.append(Image(_KINDS[kind], origin, stored, arch, unpack, unpacked_size=size))
        elif kind > _LAST_AUXILIARY:
            bundle.append(Image("unknown", origin, window.part(at + header_size, stored_size)))
        at = following
    return bundle, end


def _arch(number: int, flags: int, origin: str) -> str:
    if not 10 <= number < 1000:
        raise Damaged(origin, "an entry of a fatbin names no architecture")
    return f"sm_{number}{'a' if flags & _SPECIFIC else 'f' if flags & _FAMILY else ''}"


def _members(header: bytes, stored: Window, unpack: Callable[[bytes], bytes] | None, origin: str) -> Iterator[Image]:
    """The header holds a table with an entry's header for each member, whose offset stands in place of its own size."""
    corrupt = Damaged(origin, "the table of a concatenated entry of a fatbin is corrupt")
    (at,) = _TABLE_AT.unpack_from(header)
    if unpack is None or at + _TABLE.size > len(header):
        raise corrupt
    left, _ = _TABLE.unpack_from(header, at)
    if not 0 < left <= _MOST_MEMBERS:
        raise corrupt
    at, end = at + _TABLE.size, 0
    while left:
        if at + _ENTRY.size > len(header):
            raise corrupt
        kind, version, offset, size, _, number, flags = _ENTRY.unpack_from(header, at)
        if kind.bit_count() != 1 or version >> 8 != 1 or not end <= offset < end + 8:
            at += 8  # among the last member's name and options
            continue
        if kind in _KINDS:
            cut_out = partial(_member, unpack, offset, size)
            yield Image(_KINDS[kind], origin, stored, _arch(number, flags, origin), cut_out)
        at, end, left = at + _UNPACKED_SIZE.size, offset + size, left - 1
    if not end <= _UNPACKED_SIZE.unpack_from(header)[0] < end + 8:
        raise corrupt


def _member(unpack: Callable[[bytes], bytes], offset: int, size: int, packed: bytes) -> bytes:
    return _all_members(unpack, packed)[offset : offset + size]


@lru_cache(maxsize=1)
def _all_members(unpack: Callable[[bytes], bytes], packed: bytes) -> bytes:
    return unpack(packed)


def _unpack(flags: int, size: int, origin: str, packed: bytes) -> bytes:
    data = (_unpack_zstd if flags & _ZSTD else _unpack_lz4 if flags & _LZ4 else _unpack_zlib)(packed, size)
    if data is None or len(data) != size:
        raise Damaged(origin, "a compressed entry of a fatbin does not decompress")
    return data


def _unpack_zstd(packed: bytes, size: int) -> bytes | None:
    import zstandard

    try:
        # A stream, because the frame may claim another size than the entry does.
        return zstandard.ZstdDecompressor().stream_reader(packed).read(size + 1)
    except zstandard.ZstdError:
        return None


def _unpack_lz4(packed: bytes, size: int) -> bytes | None:
    import lz4.block

    try:
        return bytes(lz4.block.decompress(packed, uncompressed_size=size))
    except (lz4.block.LZ4BlockError, ValueError):
        return None


def _unpack_zlib(packed: bytes, size: int) -> bytes | None:
    import zlib

    try:
        return zlib.decompressobj().decompress(packed, size + 1)
    except zlib.error:
        return None
