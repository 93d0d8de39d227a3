"""A stretch of a file that is read piece by piece, so that memory does not follow the file's size."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from warpcount.errors import InputError


@dataclass(frozen=True, slots=True)
class Window:
    """Slices like bytes."""

    backing: Path | IO[bytes] | bytes
    """A path is opened for each read: a build folder has more files than a process may hold open."""
    start: int
    size: int
    stamp: tuple[int, ...] = ()
    """Shows a file that was rebuilt after it was first looked at."""

    @classmethod
    def over(cls, backing: Path | IO[bytes] | bytes) -> "Window":
        if isinstance(backing, Path):
            with backing.open("rb", buffering=0) as file:
                return cls(backing, 0, os.fstat(file.fileno()).st_size, _stamp(file.fileno()))
        return cls(backing, 0, len(backing) if isinstance(backing, bytes) else backing.seek(0, os.SEEK_END))

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, span: slice, /) -> bytes:
        first, end, _ = span.indices(self.size)
        offset, length = self.start + first, max(0, end - first)
        if isinstance(self.backing, bytes):
            return self.backing[offset : offset + length]
        if not isinstance(self.backing, Path):
            return os.pread(self.backing.fileno(), length, offset)
        try:
            descriptor = os.open(self.backing, os.O_RDONLY)
            try:
                if _stamp(descriptor) != self.stamp:
                    raise InputError(f"{self.backing} changed while it was being read. Try again.")
                return os.pread(descriptor, length, offset)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise InputError(f"Cannot read {self.backing}: {error.strerror}.") from error

    def part(self, offset: int, size: int) -> "Window":
        return Window(self.backing, self.start + offset, size, self.stamp)

    def head(self, most: int) -> "Window":
        return self.part(0, min(self.size, most))

    def stream(self) -> io.BufferedReader:
        return io.BufferedReader(_Stream(self), 1 << 16)


def _stamp(descriptor: int) -> tuple[int, ...]:
    status = os.fstat(descriptor)
    return status.st_ino, status.st_size, status.st_mtime_ns


class _Stream(io.RawIOBase):
    def __init__(self, window: Window) -> None:
        self._window, self._at = window, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        at = offset + (0, self._at, len(self._window))[whence]
        if at < 0:
            raise OSError("seek before the start")
        self._at = at
        return at

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._window[self._at : self._at + len(buffer)]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
