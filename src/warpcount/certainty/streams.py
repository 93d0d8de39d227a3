"""Which work a GPU is bound to finish before which: vector clocks over streams, events and host threads.

Each host thread has its own view of the streams, because the order in which two threads make their calls is itself a
race. Views pass from thread to thread where one starts, joins or wakes another.
"""

from dataclasses import dataclass, field
from typing import Protocol


class Queue(Protocol):
    """A stream."""

    @property
    def is_legacy(self) -> bool: ...
    @property
    def is_blocking(self) -> bool: ...


@dataclass(eq=False)
class Lane:
    """The work that one thread gives to one stream."""

    thread: int
    launches: int = 0
    is_over: bool = False
    """It will get no more work, and all have waited for what it had."""


Clock = dict[Lane, int]
"""For each lane, the serial number of the last work that comes before."""


def advance(clock: Clock, to: Clock) -> None:
    for lane, serial in to.items():
        if clock.get(lane, 0) < serial:
            clock[lane] = serial


@dataclass
class _View:
    awaited: Clock = field(default_factory=dict)
    clocks: dict[Queue, Clock] = field(default_factory=dict)
    """Of the streams that hold work which the thread has not waited for."""
    lanes: dict[Queue, Lane] = field(default_factory=dict)

    def learn(self, other: "_View") -> None:
        advance(self.awaited, other.awaited)
        for stream, clock in other.clocks.items():
            advance(self.clocks.setdefault(stream, {}), clock)


class Order:
    def __init__(self) -> None:
        self.serial = 0
        self.lane = Lane(0)
        """That of the work in hand."""
        self.clock: Clock = {}
        """Its clock, which counts the work itself."""
        self.awaited: Clock = {}
        """By any thread."""
        self._views: dict[int, _View] = {}
        self._last: tuple[Queue, int] | None = None

    def give(self, stream: Queue, thread: int) -> None:
        """The next piece of work goes to this stream."""
        if self._last != (stream, thread):
            view = self._view(thread)
            self.clock = self._clock(view, stream)
            advance(self.clock, view.awaited)
            self.lane = view.lanes.get(stream) or view.lanes.setdefault(stream, Lane(thread))
            self._last = stream, thread
        self.give_more(1)

    def give_more(self, pieces: int) -> None:
        """To the stream of the work in hand."""
        self.serial += pieces
        self.clock[self.lane] = self.serial

    def mark(self, stream: Queue | None, thread: int) -> Clock:
        """All that has been given to the stream, or with None to the device."""
        view, mark = self._view(thread), Clock()
        for other, clock in view.clocks.items():
            if stream is None or other is stream or (stream.is_legacy and other.is_blocking):
                advance(mark, clock)
        return mark

    def hold(self, stream: Queue, thread: int, until: Clock) -> None:
        advance(self._clock(self._view(thread), stream), until)

    def has_waited(self, thread: int, mark: Clock) -> bool:
        return _includes(self._view(thread).awaited, mark)

    def wait(self, thread: int, mark: Clock) -> Clock:
        """Gives what every thread has now waited for, which no later work can overlap."""
        view, self._last = self._view(thread), None
        advance(view.awaited, mark)
        advance(self.awaited, mark)
        view.clocks = {stream: clock for stream, clock in view.clocks.items() if not _includes(view.awaited, clock)}
        if len(self._views) == 1:
            return view.awaited
        return {lane: min(each.awaited.get(lane, 0) for each in self._views.values()) for lane in view.awaited}

    def forget(self, stream: Queue, thread: int) -> Lane | None:
        """It was destroyed. Its work goes on."""
        return self._view(thread).lanes.pop(stream, None)

    def drop(self, lane: Lane) -> None:
        lane.is_over = True
        for clock in (self.awaited, *(view.awaited for view in self._views.values())):
            clock.pop(lane, None)
        for view in self._views.values():
            for clock in view.clocks.values():
                clock.pop(lane, None)

    def thread_started(self, parent: int, child: int) -> None:
        view, self._last = _View(), None
        view.learn(self._view(parent))
        self._views[child] = view

    def thread_woken(self, waker: int, thread: int) -> None:
        self._last = None
        self._view(thread).learn(self._view(waker))

    def thread_joined(self, parent: int, child: int) -> None:
        self._last = None
        self._view(parent).learn(self._views.pop(child, _View()))

    def _view(self, thread: int) -> _View:
        return self._views.get(thread) or self._views.setdefault(thread, _View())

    def _clock(self, view: _View, stream: Queue) -> Clock:
        """The legacy default stream and the blocking streams wait for each other."""
        clock, self._last = view.clocks.setdefault(stream, {}), None
        for other, theirs in view.clocks.items() if stream.is_blocking else ():
            if other is not stream and other.is_blocking and (stream.is_legacy or other.is_legacy):
                advance(clock, theirs)
        return clock


def _includes(clock: Clock, other: Clock) -> bool:
    return all(clock.get(lane, 0) >= serial or lane.is_over for lane, serial in other.items())
