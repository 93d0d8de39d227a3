"""Launches an instantiated graph. Each branch is a stream of its own, so that unordered nodes are seen to race."""

import functools
from collections.abc import Callable
from typing import Protocol

from warpcount.certainty import conditions
from warpcount.certainty.footprints import Footprint
from warpcount.certainty.streams import Clock, advance
from warpcount.device.context import Context
from warpcount.device.errors import require
from warpcount.device.graphs.executable import Executable, InstantiateFlag
from warpcount.device.graphs.graph import Graph, Node
from warpcount.device.graphs.operations import (
    ChildGraph,
    Choice,
    ClientOperation,
    Conditional,
    Empty,
    EventRecord,
    EventWait,
    MemAlloc,
    MemFree,
    Opaque,
)
from warpcount.device.graphs.resources import Condition, GraphAllocation
from warpcount.device.graphs.schedule import Schedule
from warpcount.device.streams import Stream


class Client(Protocol):
    def perform(self, operation: ClientOperation) -> None:
        """As the work in hand."""

    def before_choice(self) -> int:
        """It may raise, to end a loop. Gives the number of the last launch, which a race for the choice would doubt."""


def launch(context: Context, executable: Executable, stream: Stream, thread: int, client: Client) -> None:
    stream.forbid_capture()
    context.graphs.captures.forbid_implicit(stream)
    _Launch(context, executable, thread, client).start(stream)


class _Launch:
    def __init__(self, context: Context, executable: Executable, thread: int, client: Client) -> None:
        self._context, self._executable, self._thread, self._client = context, executable, thread, client
        self._order, self._memory = context.order, context.graphs.memory
        self._operations = [node.operation for node in executable.graph.all_nodes()]
        # A wait is for what was recorded before the launch. Only its edges order it behind a node that records.
        recorded = {each.event for each in self._operations if isinstance(each, EventRecord)}
        awaited = {each.event for each in self._operations if isinstance(each, EventWait)} - recorded
        self._events = {handle: context.events[handle].mark for handle in awaited if handle in context.events}
        self._choices: dict[Condition, Footprint] = {}

    def start(self, stream: Stream) -> None:
        executable = self._executable
        allocated = [each.allocation for each in self._operations if isinstance(each, MemAlloc)]
        freed = [each.allocation for each in self._operations if isinstance(each, MemFree)]
        left_over = [allocation for allocation in allocated if allocation.is_live]
        require(not left_over or executable.flags & InstantiateFlag.AUTO_FREE_ON_LAUNCH)
        require(all(allocation.is_live or allocation in allocated for allocation in freed))
        self._order.hold(stream, self._thread, executable.last_launch)
        for allocation in left_over:
            self._free(allocation, stream)
        for each in self._operations:
            if isinstance(each, Conditional):
                each.condition.reset()
        self._run(executable.graph, stream)
        executable.last_launch = self._order.mark(stream, self._thread)

    def _run(self, graph: Graph, stream: Stream) -> None:
        schedule, may_race_unseen = self._executable.schedule_of(graph)
        if may_race_unseen:
            self._context.memory.host_doubt.told("the order of a graph's unordered nodes that use the host's memory")
        if schedule.branches <= 1:
            for step in schedule.steps:
                self._run_node(step.node, stream)
            return
        self._context.forks += 1
        try:
            self._run_branches(graph, schedule, stream)
        finally:
            self._context.forks -= 1

    def _run_branches(self, graph: Graph, schedule: Schedule, stream: Stream) -> None:
        order, thread = self._order, self._thread
        branches = [stream, *(self._executable.branches[graph, branch] for branch in range(1, schedule.branches))]
        order.give(stream, thread)
        began = order.mark(stream, thread)
        starts: dict[Node, Clock] = {}
        ends: dict[Node, Clock] = {}
        for node, branch, after_end, after_start in schedule.steps:
            start = starts[node] = began.copy()
            for clock in (*map(ends.__getitem__, after_end), *map(starts.__getitem__, after_start)):
                advance(start, clock)
            order.hold(branches[branch], thread, start)
            self._run_node(node, branches[branch])
            ends[node] = order.mark(branches[branch], thread)
        for other in branches[1:]:
            order.hold(stream, thread, order.mark(other, thread))

    def _run_node(self, node: Node, stream: Stream) -> None:
        if node in self._executable.disabled:
            return
        operation = node.operation
        match operation:
            case Empty():
                pass
            case ChildGraph():
                self._run(node.bodies[0], stream)
            case EventWait(event):
                self._order.hold(stream, self._thread, self._events.get(event, {}))
            case MemAlloc(allocation):
                self._submit(stream, lambda: self._memory.allocate(allocation))
            case MemFree(allocation):
                self._free(allocation, stream)
            case Conditional(condition, choice):
                self._run_conditional(condition, choice, node.bodies, stream)
            case Opaque(work):
                self._submit(stream, work)
            case _:
                self._submit(stream, lambda: self._client.perform(operation))

    def _run_conditional(self, condition: Condition, choice: Choice, bodies: tuple[Graph, ...], stream: Stream) -> None:
        memory, taints, worst = self._context.memory, condition.buffer.allocation.taints, 0
        if condition not in self._choices:
            allocations = [buffer.allocation.taints for buffer in memory.buffers.values()]
            self._choices[condition] = conditions.footprint(taints, allocations)
        footprint = self._choices[condition]
        while not self._context.fault:
            last = self._client.before_choice()
            self._submit(stream, functools.partial(memory.races.touch, "a conditional node", footprint, last))
            worst = max(worst, *taints.within(0, taints.size))
            conditions.spread(worst, footprint.named, memory.host_doubt)
            chosen = condition.value if choice == Choice.SWITCH else int(not condition.value)
            if chosen >= len(bodies):
                break
            self._run(bodies[chosen], stream)
            if choice != Choice.WHILE:
                conditions.spread(worst, footprint.named, memory.host_doubt)  # over what the body wrote
                break

    def _free(self, allocation: GraphAllocation, stream: Stream) -> None:
        def work() -> None:
            self._memory.touch(allocation, "the release of a graph's allocation")
            self._memory.free(allocation)

        self._submit(stream, work)

    def _submit(self, stream: Stream, work: Callable[[], object]) -> None:
        self._context.submit(stream, work, self._thread)
