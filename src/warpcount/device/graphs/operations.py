"""What a node of a graph does. These are plain values, so a clone or an instance of a graph shares them."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from warpcount.device import clusters
from warpcount.device.graphs.resources import Condition, GraphAllocation
from warpcount.device.modules import Function
from warpcount.device.transfers import Extent, Pitched
from warpcount.engine.inputs.launch import Launch


class NodeType(enum.IntEnum):
    """As `cudaGraphNodeType`."""

    KERNEL = 0
    MEMCPY = 1
    MEMSET = 2
    HOST = 3
    GRAPH = 4
    EMPTY = 5
    WAIT_EVENT = 6
    EVENT_RECORD = 7
    EXT_SEMAPHORE_SIGNAL = 8
    EXT_SEMAPHORE_WAIT = 9
    MEM_ALLOC = 10
    MEM_FREE = 11
    BATCH_MEM_OP = 12
    CONDITIONAL = 13


class Attribute(enum.IntEnum):
    """The members of `cudaLaunchAttributeID` that graphs and streams look at."""

    ACCESS_POLICY_WINDOW = 1
    COOPERATIVE = 2
    SYNCHRONIZATION_POLICY = 3
    PROGRAMMATIC_STREAM_SERIALIZATION = 6
    PRIORITY = 8
    MEM_SYNC_DOMAIN_MAP = 9
    MEM_SYNC_DOMAIN = 10


@dataclass(frozen=True)
class Kernel:
    type: ClassVar = NodeType.KERNEL
    handle: int
    """The client's name for the function."""
    function: Function
    launch: Launch
    attributes: Mapping[int, bytes] = field(default_factory=dict)
    """Each a `cudaLaunchAttributeValue`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "launch", clusters.with_attributes(self.launch, self.attributes))

    def number(self, attribute: Attribute) -> int:
        return int.from_bytes(self.attributes.get(attribute, b"")[:4], "little", signed=True)


@dataclass(frozen=True)
class Memcpy:
    type: ClassVar = NodeType.MEMCPY
    to: Pitched
    source: Pitched
    extent: Extent
    direction: int
    """As `cudaMemcpyKind`."""
    positions: tuple[tuple[int, int, int], ...] = ((0, 0, 0), (0, 0, 0))
    """The x, y and z that the two addresses include, for a client that asks for its parameters back."""


@dataclass(frozen=True)
class Memset:
    type: ClassVar = NodeType.MEMSET
    to: Pitched
    value: int
    extent: Extent
    element: int = 1
    """The bytes that the value fills."""


@dataclass(frozen=True)
class HostFunction:
    type: ClassVar = NodeType.HOST
    function: int
    data: int


@dataclass(frozen=True)
class ChildGraph:
    """The graph is the node's one body."""

    type: ClassVar = NodeType.GRAPH


@dataclass(frozen=True)
class Empty:
    type: ClassVar = NodeType.EMPTY


@dataclass(frozen=True)
class EventWait:
    type: ClassVar = NodeType.WAIT_EVENT
    event: int


@dataclass(frozen=True)
class EventRecord:
    type: ClassVar = NodeType.EVENT_RECORD
    event: int


@dataclass(frozen=True)
class MemAlloc:
    type: ClassVar = NodeType.MEM_ALLOC
    allocation: GraphAllocation


@dataclass(frozen=True)
class MemFree:
    type: ClassVar = NodeType.MEM_FREE
    allocation: GraphAllocation


class Choice(enum.IntEnum):
    """As `cudaGraphConditionalNodeType`."""

    IF = 0
    WHILE = 1
    SWITCH = 2


@dataclass(frozen=True)
class Conditional:
    """It chooses among the node's bodies."""

    type: ClassVar = NodeType.CONDITIONAL
    condition: Condition
    choice: Choice


@dataclass(frozen=True)
class Opaque:
    """Captured work that has no parameters to show, such as a closed library's call."""

    type: ClassVar = NodeType.KERNEL
    work: Callable[[], object]


ClientOperation = Kernel | Memcpy | Memset | HostFunction | EventRecord
"""Those that the client carries out, as it does in a stream."""

Operation = ClientOperation | ChildGraph | Empty | EventWait | MemAlloc | MemFree | Conditional | Opaque
