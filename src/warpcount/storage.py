"""Atomic writes, and a content-addressed cache that heals itself."""

import contextlib
import hashlib
import os
import stat
import uuid
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import IO

import platformdirs

from warpcount.errors import InputError
from warpcount.interruptions import unwinding

_ACCESS_LIST = "system.posix_acl_access"


def cache_folder() -> Path:
    return Path(os.environ.get("WARPCOUNT_CACHE") or platformdirs.user_cache_dir("warpcount"))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft that takes the file's place when the block ends well, with the permissions that the file had."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    with unwinding():
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666), "wb") as stream:
                if old:
                    _pass_on_permissions(path, old, stream.fileno())
                yield stream
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _pass_on_permissions(path: Path, old: os.stat_result, draft: int) -> None:
    mode = stat.S_IMODE(old.st_mode)
    with contextlib.suppress(OSError):  # only root may give a file away
        os.chown(draft, old.st_uid, -1)
    try:
        os.chown(draft, -1, old.st_gid)
    except OSError:
        mode &= ~stat.S_IRWXG | mode << 3  # another group gets no more than everyone had
    with contextlib.suppress(OSError):  # the folder's default list
        os.removexattr(draft, _ACCESS_LIST)
    with contextlib.suppress(OSError):  # most files have none
        os.setxattr(draft, _ACCESS_LIST, os.getxattr(path, _ACCESS_LIST))
    with contextlib.suppress(PermissionError):  # a file system without modes
        os.chmod(draft, mode)


@contextlib.contextmanager
def saving(path: Path) -> Iterator[IO[bytes]]:
    """The same for an output that a user named, which may be a link."""
    try:
        with replacing(output_target(path)) as stream:
            yield stream
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def output_target(path: Path) -> Path:
    """The file that saving would replace. A device, a pipe or a folder must never be replaced by one."""
    target = Path(os.path.realpath(path))
    if (os.path.exists(path) or os.path.lexists(target)) and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file.")
    return target


def digest(*parts: bytes | str) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part) if isinstance(part, str) else part
        hashed.update(len(data).to_bytes(8))
        hashed.update(data)
    return hashed.hexdigest()[:40]


@cache
def digest_of_sources(*packages: str) -> str:
    """Of these packages of warpcount's, for the key of whatever they compute."""
    hashed = hashlib.sha256()
    for package in packages:
        for folder, inner, names in os.walk(Path(__file__).parent / package):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            for name in sorted(name for name in names if name.endswith(".py")):
                with open(os.path.join(folder, name), "rb", buffering=0) as source:
                    hashed.update(source.read())
    return hashed.hexdigest()


def holds(shelf: str, key: str) -> bool:
    return os.path.exists(cache_folder() / shelf / key)


def recall(shelf: str, key: str) -> bytes | None:
    """The cached bytes, or None if they are missing or damaged."""
    try:
        stored = (cache_folder() / shelf / key).read_bytes()
    except OSError:
        return None
    return stored[4:] if stored[:4] == _checksum(key, stored[4:]) else None


def remember(shelf: str, key: str, data: bytes) -> None:
    with contextlib.suppress(OSError):  # a full or read-only cache costs only time
        (cache_folder() / shelf).mkdir(parents=True, exist_ok=True)
        with replacing(cache_folder() / shelf / key) as stream:
            stream.write(_checksum(key, data) + data)


def cached(shelf: str, key: str, make: Callable[[], bytes]) -> bytes:
    data = recall(shelf, key)
    if data is None:
        data = make()
        remember(shelf, key, data)
    return data


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(4)
