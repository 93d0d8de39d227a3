"""Streams, events and pools, and the handles to them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from warpcount.certainty.streams import Clock
from warpcount.device.errors import CudaError, Status
from warpcount.device.memory import Kind

if TYPE_CHECKING:
    from warpcount.device.graphs.capture import Capture
    from warpcount.device.graphs.graph import Dependencies

Work = Callable[[], object]
"""A launch, copy, set or callback, already checked."""

Thing = TypeVar("Thing")

PER_THREAD_STREAM = 2
DEFAULT_POOL = 0x100
NON_BLOCKING = 1


class Handles(dict[int, Thing]):
    """A handle is never given out twice, so a stale one or one of another kind is an error."""

    def __init__(self, numbers: Iterator[int], error: Status = Status.INVALID_RESOURCE_HANDLE) -> None:
        self._numbers, self._error = numbers, error

    def add(self, thing: Thing) -> int:
        handle = next(self._numbers)
        self[handle] = thing
        return handle

    def remove(self, handle: int) -> None:
        if self.pop(handle, None) is None:
            raise CudaError(self._error)

    def __missing__(self, handle: int) -> Thing:
        raise CudaError(self._error)


@dataclass(eq=False)
class Stream:
    flags: int = 0
    priority: int = 0
    capture: "Capture | None" = None
    is_legacy: bool = False
    attributes: dict[int, bytes] = field(default_factory=dict)
    """Each a `cudaLaunchAttributeValue`. They can change only how long a kernel takes."""

    @property
    def is_blocking(self) -> bool:
        return not self.flags & NON_BLOCKING

    def forbid_capture(self) -> None:
        if self.capture:
            raise self.capture.broken(Status.STREAM_CAPTURE_UNSUPPORTED)


@dataclass(eq=False)
class Event:
    is_timed: bool
    time: float | None = None
    capture: "Capture | None" = None
    mark: Clock = field(default_factory=dict)
    """The work that it was recorded after."""
    nodes: "Dependencies" = field(default_factory=dict)
    """The same in a capture."""


@dataclass(eq=False)
class Pool:
    kind: Kind = Kind.DEVICE
    most: int = 0
    """The size that it may grow to, or 0 for any."""
    used: int = 0
    most_used: int = 0
    settings: dict[int, int] = field(default_factory=lambda: {1: 1, 2: 1, 3: 1, 4: 0})
    """By `cudaMemPoolAttr`: three rules of reuse, and the release threshold."""
