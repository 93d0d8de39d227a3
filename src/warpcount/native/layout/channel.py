"""What crosses the socket between a process's stand-in and the server."""

from ctypes import Structure, c_uint8, c_uint64
from enum import IntEnum
from typing import Annotated

from warpcount.native.layout.declare import U32, U64, Array, Flag, record

CALL_ARGUMENTS = 32
REAL_ARGUMENTS = 4
ORDER_OPERANDS = 6
MAX_GUARDS = 256
MAX_TICKETS = 64
MAX_QUEUED = 1024
"""Launches, as on a GPU."""
QUEUE_BYTES = 1 << 18


class InnerCall(IntEnum):
    """What the stand-in asks on behalf of the functions that are written in C."""

    LAUNCH = 0
    LAYOUT = 1
    NESTED_TOO_DEEPLY = 2
    REGISTER = 3
    MALLOC_3D = 4
    SET_3D = 5
    THREAD_STARTED = 6
    THREAD_JOINED = 7
    THREAD_WOKEN = 8
    EXPORT_TABLE = 9
    ORIGIN = 10
    MARK = 11
    BLOCK = 12
    SUBALLOCATIONS = 13
    MALLOC_3D_ARRAY = 14
    MALLOC_MIPMAPPED_ARRAY = 15


class LaunchFlag(IntEnum):
    COOPERATIVE = 1
    LACKS_ARGUMENTS = 2
    BY_DRIVER = 4


class RegisteredKind(IntEnum):
    FATBIN = 0
    FUNCTION = 1
    VARIABLE = 2
    MANAGED_VARIABLE = 3
    FATBIN_GONE = 4


class LogKind(IntEnum):
    """What a process writes to the run's log, which needs no connection."""

    STARTED_PROGRAM = 1
    LOADED_DEVICE_CODE = 2


class OrderKind(IntEnum):
    RETURN = 0
    STORE = 1
    LOAD = 2
    MEASURE = 3
    COPY = 4
    PRINT = 5
    CALL_BACK = 6
    WAIT = 7
    CONFIRM = 8
    STOP = 9
    EVALUATE = 10
    NAME_CALLERS = 11


@record
class Greeting(Structure):
    """What a process says first, once it has mapped the memory that the server sent."""

    base: U64
    entries: U64  # the table of entry points
    was_forked_late: Flag  # after its parent had initialised CUDA


@record
class Registered(Structure):
    """One call of nvcc's generated code. The stand-in keeps these, and sends them before the next real call."""

    kind: U64
    fatbin: U64  # the address of its wrapper
    host: U64  # that of the stub, the shadow or the pointer
    name: U64


@record
class Suballocation(Structure):
    """An array that a framework has cut out of an allocation."""

    start: U64
    size: U64


@record
class Request(Structure):
    call: U64
    thread: U64
    size: U64  # of the payload that follows
    arguments: Annotated[Array, c_uint64 * CALL_ARGUMENTS]
    reals: Annotated[Array, c_uint64 * REAL_ARGUMENTS]  # the bits of those that are passed as floating point


@record
class Order(Structure):
    kind: U64
    operands: Annotated[Array, c_uint64 * ORDER_OPERANDS]


@record
class Dim3(Structure):
    x: U32
    y: U32
    z: U32


@record
class Configuration(Structure):
    """`cudaLaunchConfig_t`. A launch's payload is this and then the parameters."""

    grid: Dim3
    block: Dim3
    shared: U64
    stream: U64
    attributes: U64
    attribute_count: U32


@record
class ParameterLayout(Structure):
    """Where a kernel's arguments go. A ParameterPlace for each follows it."""

    kernel: U64
    size: U32
    count: U32


@record
class ParameterPlace(Structure):
    offset: U32
    size: U32


@record
class Guard(Structure):
    """Bytes that the host must not write, or not even read, until it has waited for the device."""

    start: U64
    end: U64
    first_page: U64
    end_page: U64
    touched: U64  # the address where it did, or 0
    is_write: Flag
    forbids_reads: Flag


@record
class Queue(Structure):
    """Launches that have not been run yet. Each is a byte with its ticket's index, and then its parameters."""

    size: U64
    count: U64
    entries: Annotated[Array, c_uint8 * QUEUE_BYTES]


@record
class Watch(Structure):
    """What the program does without a call. It lies at the start of the mapping's second half."""

    revision: U64
    guard_count: U64
    touch_count: U64
    read_clock: Flag
    is_initialised: Flag  # by a call that needs the device
    guards: Annotated[Array, Guard * MAX_GUARDS]
    touches: Annotated[Array, Guard * MAX_GUARDS]
    queue: Queue
