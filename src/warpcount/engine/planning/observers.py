"""How a model subscribes to the event stream. With no observer, a program has no op that emits."""

import abc
from collections.abc import Iterable, Mapping, Sequence
from enum import Flag, auto

from warpcount.ir.operations import Access
from warpcount.isa.decoder import RegisterName
from warpcount.results.launch import Row


class Interest(Flag):
    NONE = 0
    INSTRUCTION = auto()
    ACCESSES = auto()


class Observer(abc.ABC):
    """The Python half of a native observer, for one kernel. native/layout/events.py describes the events."""

    symbol: str
    """The C function that gets them."""
    columns: tuple[str, ...] = ()
    """The fields of a row that its counters fill.

    The engine scales these counters as it does its own, where it counts blocks or iterations without running them.
    """
    only_counts = False
    """It keeps nothing but those counters, so a launch can be begun again."""
    wants_values = False
    """Then every step is computed, and the stream also has what is written, the replays, and the end of each warp."""
    follows_time = False
    """Then barriers hold warps up even where no value needs that, and the stream has what bulk copies move."""
    checks_accesses = False
    """Then its context is a `Checker`, and the runtime tells native/checks of every access and barrier."""

    @property
    @abc.abstractmethod
    def context(self) -> int:
        """The address that the C function is given."""

    @abc.abstractmethod
    def interest(self, step: int) -> Interest: ...

    def period(self, step: int, access: Access) -> int:
        """A power of two: its counters stay the same if every lane's address moves by a multiple of this."""
        return 1 << 32

    def notes(self, rows: Sequence[Row]) -> Iterable[str]:
        """What a reader must know of its figures in these rows."""
        return ()

    def begin(self, rows: Mapping[RegisterName, int]) -> None:  # noqa: B027
        """A program has been linked for it, with these registers in these rows. Its stream starts afresh."""
