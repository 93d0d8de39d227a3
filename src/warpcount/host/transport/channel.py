"""The server's end of a connection: a process's calls come in, and orders go out. The stand-in obeys them."""

import io
import os
import struct
from ctypes import sizeof
from typing import Any

from warpcount.device.errors import CudaError, Status
from warpcount.native.layout.channel import ORDER_OPERANDS, Greeting, Order, OrderKind, Request
from warpcount.native.layout.declare import packing_of

_REQUEST, _ORDER = packing_of(Request), packing_of(Order)
_WORD = struct.Struct("=Q")


class ProgramEnded(Exception):
    """The process is no longer there."""


class Channel:
    """Orders are held back until an answer is needed, so most calls cost one read and one write."""

    def __init__(self, requests: io.BufferedReader, orders: io.BufferedWriter) -> None:
        self._requests = requests
        self._orders = orders
        self._behind = False
        self.is_calling_back = False
        self.is_answered = False
        self.thread = 0
        """The thread that made the call in hand."""
        self.payload = b""
        self.tickets = 0
        """How many the stand-in holds for queuing launches."""

    def read_greeting(self) -> Greeting:
        return Greeting.from_buffer_copy(self._read(sizeof(Greeting)))

    def read_word(self) -> int:
        word: int = _WORD.unpack(self._read(_WORD.size))[0]
        return word

    def next_call(self) -> tuple[int, list[int]]:
        """Its number, and its arguments."""
        index, thread, size, *arguments = _REQUEST.unpack(self._read(_REQUEST.size))
        self.thread, self.tickets = thread, self.tickets * (thread == self.thread)
        self.payload = self._read(size) if size else b""
        self._behind = self.is_answered = False
        return index, arguments

    def answer(self, value: int, ticket: int = 0) -> None:
        """The program goes on at the first answer, and obeys any later order during its next call."""
        if not self.is_answered:
            self.is_answered, self.tickets = True, ticket
            self._order(OrderKind.RETURN, value, ticket)
            self._orders.flush()

    def stop(self) -> None:
        """The program flushes its output and exits."""
        self._order(OrderKind.STOP)
        self._orders.flush()

    def load(self, address: int, size: int) -> bytes:
        self._order(OrderKind.LOAD, _not_null(address), size)
        self._orders.flush()
        return self._read(size)

    def load_values(self, address: int, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"={layout}", self.load(address, struct.calcsize(f"={layout}")))

    def load_text(self, address: int) -> str:
        self._order(OrderKind.MEASURE, _not_null(address))
        self._orders.flush()
        return self.load(address, self.read_word()).decode(errors="replace")

    def load_callers(self) -> str:
        """A line for each frame of the calling thread, with its file and function."""
        self._order(OrderKind.NAME_CALLERS)
        self._orders.flush()
        return self._read(self.read_word()).decode(errors="replace")

    def load_return_addresses(self) -> tuple[tuple[str, str], ...]:
        """For each frame of the calling thread, an offset in a library and its path, which is empty for the executable.

        A process that runs Python gives none.
        """
        self._order(OrderKind.NAME_CALLERS, True)
        self._orders.flush()
        lines = (line.partition(" ") for line in os.fsdecode(self._read(self.read_word())).splitlines())
        return tuple((offset, path) for offset, _, path in lines)

    def store(self, address: int, data: bytes) -> None:
        self._order(OrderKind.STORE, _not_null(address), len(data))
        self._orders.write(data)

    def store_values(self, address: int, layout: str, *values: float) -> None:
        self.store(address, struct.pack(f"={layout}", *values))

    def copy(self, to: int, source: int, width: int, rows: int = 1, to_pitch: int = 0, source_pitch: int = 0) -> None:
        """Between any addresses that the program can touch."""
        self.wait_for_callbacks()
        self._order(OrderKind.COPY, to, source, width, rows, to_pitch, source_pitch)
        self._behind = True

    def print(self, descriptor: int, text: str) -> None:
        data = text.encode(errors="surrogateescape")
        self._order(OrderKind.PRINT, descriptor, len(data))
        self._orders.write(data)

    def call_back(self, function: int, *arguments: int) -> None:
        self._order(OrderKind.CALL_BACK, function, *arguments)
        self.is_calling_back = True

    def evaluate(self, function: int, argument: int) -> int:
        """On the calling thread, and at once."""
        self._order(OrderKind.EVALUATE, function, argument)
        self._orders.flush()
        return self.read_word()

    def wait_for_callbacks(self) -> None:
        """The program obeys no later order until they have returned."""
        if self.is_calling_back:
            self._order(OrderKind.WAIT)
            self.is_calling_back = False
            self._behind = True

    def catch_up(self) -> None:
        """Return once the program has done all it was told to, so that the server may use the shared mapping."""
        self.wait_for_callbacks()
        if self._behind:
            self._order(OrderKind.CONFIRM)
            self._orders.flush()
            self._read(1)
            self._behind = False

    def _order(self, kind: OrderKind, *operands: int) -> None:
        self._orders.write(_ORDER.pack(kind, *operands, *[0] * (ORDER_OPERANDS - len(operands))))

    def _read(self, size: int) -> bytes:
        data = self._requests.read(size)
        if len(data) < size:
            raise ProgramEnded
        return data


def _not_null(address: int) -> int:
    if not address:
        raise CudaError(Status.INVALID_VALUE)
    return address
