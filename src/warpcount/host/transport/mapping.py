"""The program's CUDA memory, which all lies in one mapping that it shares with the server.

The program sees three spans of one size: device addresses, which it may not touch, as on a GPU; the same bytes
again, for the stand-in's own copies; and managed and pinned memory.
"""

import mmap
from ctypes import sizeof

import numpy as np
from numpy.typing import NDArray

from warpcount.device.errors import CudaError, Status
from warpcount.device.memory import Buffer, Kind
from warpcount.host.transport.channel import Channel
from warpcount.host.transport.heap import Heap
from warpcount.native.layout.channel import Watch
from warpcount.native.layout.declare import offset_of

_RELEASED_FROM = 1 << 20
"""A smaller buffer of device memory keeps its pages when it is freed."""


class SharedMapping:
    """The arena of the program's context, and the client of its transfers."""

    def __init__(self, mapping: mmap.mmap, base: int, channel: Channel) -> None:
        self.capacity = len(mapping) // 2
        """Of device memory, in bytes."""
        self.load, self.store, self.catch_up = channel.load, channel.store, channel.catch_up
        self._mapping, self._bytes = mapping, np.frombuffer(mapping, np.uint8)
        self._channel, self._base = channel, base
        self._device_heap = Heap(base, self.capacity)
        self.watch = Watch.from_buffer(mapping, self.capacity)
        self._queue, self._taken = self.watch.queue, 0
        self._entries = self.capacity + offset_of(Watch, "queue.entries")
        kept = sizeof(Watch) + -sizeof(Watch) % mmap.PAGESIZE
        # No two buffers that the host can see share a page, since it is watched page by page.
        self._host_heap = Heap(base + 2 * self.capacity + kept, self.capacity - kept, mmap.PAGESIZE)

    def take(self, name: str, size: int, kind: Kind, zeroed: bool) -> tuple[int, NDArray[np.uint8]]:
        address = self._heap(kind).take(size)
        if address is None:
            raise CudaError(Status.MEMORY_ALLOCATION)
        data = self._bytes[self.offset(address) :][:size]
        if zeroed:
            self.catch_up()
            data[:] = 0
        return address, data

    def give_back(self, buffer: Buffer) -> None:
        self._heap(buffer.kind).give_back(buffer.address, buffer.size)
        size = buffer.size if buffer.kind == Kind.DEVICE else self._host_heap.footprint(buffer.size)
        if size >= _RELEASED_FROM or buffer.kind != Kind.DEVICE:
            start = self.offset(buffer.address)
            first_page = start + -start % mmap.PAGESIZE
            self.catch_up()
            self._mapping.madvise(mmap.MADV_REMOVE, first_page, (start + size - first_page) & -mmap.PAGESIZE)

    def quarantine(self, count: int) -> None:
        """From now on, the addresses of so many freed buffers of each kind stay unused."""
        self._device_heap.most_quarantined = self._host_heap.most_quarantined = count

    def holds(self, address: int) -> bool:
        return 0 <= address - self._base < 3 * self.capacity

    def keep(self, data: bytes) -> int:
        """The address of a copy that the program can read for as long as it runs."""
        address, room = self.take("", len(data), Kind.PINNED, zeroed=False)
        room.data[:] = data
        return address

    def take_queued(self) -> bytes:
        """The launches that have been queued since. The program may be adding more."""
        start, self._taken = self._taken, self._queue.size
        return self._mapping[self._entries + start : self._entries + self._taken]

    @property
    def has_queued(self) -> bool:
        return self._queue.size > self._taken

    def empty_queue(self) -> None:
        """While the program waits for an answer."""
        self._queue.size = self._queue.count = self._taken = 0

    def copy_rows(self, to: int, source: int, width: int, rows: int, to_pitch: int, source_pitch: int) -> None:
        self._channel.copy(self._reachable(to), self._reachable(source), width, rows, to_pitch, source_pitch)

    def _reachable(self, address: int) -> int:
        """Where the stand-in can touch the byte at an address."""
        return address + self.capacity if 0 <= address - self._base < self.capacity else address

    def _heap(self, kind: Kind) -> Heap:
        return self._device_heap if kind == Kind.DEVICE else self._host_heap

    def offset(self, address: int) -> int:
        return self._reachable(address) - self._base - self.capacity
