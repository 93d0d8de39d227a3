"""One process of the program that has called CUDA: its connection, and the memory that it shares."""

import contextlib
import mmap
import os
import resource
import select
import socket
import struct
from pathlib import Path

from warpcount.errors import InputError
from warpcount.host.transport.channel import Channel, ProgramEnded

_SHARE_OF_ADDRESS_SPACE = 5
"""Under `ulimit -v`. The program maps the device's memory three times, and needs room of its own."""
_CREDENTIALS = struct.Struct("iII")


class Process:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        self.pid, self.user, _ = _CREDENTIALS.unpack(credentials)
        self.in_kernel = False
        """An interruption may then unwind the server at once."""
        self._closing = closing = contextlib.ExitStack()
        closing.enter_context(connection)
        closing.enter_context(contextlib.suppress(ConnectionError))  # closing flushes orders that nobody will read
        requests, orders = (open(connection.fileno(), mode, closefd=False) for mode in ("rb", "wb"))  # noqa: SIM115
        self.channel = Channel(closing.enter_context(requests), closing.enter_context(orders))  # type: ignore[arg-type]

    def share_memory(self, size: int) -> None:
        """The file has no name, so nothing is left behind however either process ends."""
        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_space != resource.RLIM_INFINITY:
            size = min(size, address_space // _SHARE_OF_ADDRESS_SPACE)
        half = size + -size % mmap.PAGESIZE
        self.mapping_file = os.memfd_create("warpcount-memory")
        self._closing.callback(os.close, self.mapping_file)
        try:
            os.ftruncate(self.mapping_file, 2 * half)
            self.mapping = mmap.mmap(self.mapping_file, 2 * half)
        except OSError as error:
            raise InputError("There is no address space for device memory. Raise `ulimit -v` and `-f`.") from error
        self.mapping.madvise(mmap.MADV_DONTDUMP)
        self._closing.callback(self.mapping.madvise, mmap.MADV_REMOVE)
        socket.send_fds(self.connection, [struct.pack("Q", half)], [self.mapping_file])

    @property
    def executable(self) -> Path:
        return Path(f"/proc/{self.pid}/exe").resolve()

    @property
    def command(self) -> tuple[str, ...]:
        words = Path(f"/proc/{self.pid}/cmdline").read_bytes().removesuffix(b"\0").split(b"\0")
        return tuple(word.decode(errors="replace") for word in words)

    def ancestors(self) -> list[int]:
        """Its parent first, up to the process that warpcount started."""
        found = [self.pid]
        with contextlib.suppress(OSError):  # one has just ended
            while found[-1] not in (0, os.getpid()):
                found.append(int(Path(f"/proc/{found[-1]}/stat").read_bytes().rpartition(b")")[2].split()[1]))
        return [pid for pid in found[1:] if pid not in (0, os.getpid())]

    def check_alive(self) -> None:
        watch = select.poll()
        watch.register(self.connection, select.POLLHUP)
        if watch.poll(0):
            raise ProgramEnded

    @property
    def is_closed(self) -> bool:
        return self.connection.fileno() < 0

    def close(self) -> None:
        self._closing.close()
