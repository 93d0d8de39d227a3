"""Device, pinned, managed and pitched memory."""

from warpcount.device import properties
from warpcount.device.advice import NO_DEVICE
from warpcount.device.errors import CudaError, Status, require
from warpcount.device.memory import Buffer, Kind, Origin
from warpcount.engine.inputs.memory import lazy_zeros
from warpcount.errors import InputError
from warpcount.host import contexts
from warpcount.host.calls import Flags, call
from warpcount.host.runtime_api.own_account import is_asked_by_allocator
from warpcount.host.session import Session
from warpcount.native.layout.channel import InnerCall

_PITCH_ALIGNMENT = 512
_HOST_MAPPED = 2


def allocate(session: Session, out: int, size: int, kind: Kind, by: str) -> Buffer | None:
    require(out)
    session.program.store_values(out, "Q", 0)
    if not size:
        return None
    try:
        buffer = session.memory.allocate(f"{by} #{session.next_allocation()}", size, kind)
    except CudaError:
        if max(size, session.mapping.capacity) < session.gpu.memory_bytes:  # the GPU would have had room
            raise InputError(
                f"There is no room for a {by} of {size:,} bytes: `ulimit -v` leaves "
                f"{session.mapping.capacity:,} bytes for device memory. Raise it."
            ) from None
        if size <= session.gpu.memory_bytes:
            session.memory.host_doubt.told(f"by {by} that memory had run out")
        raise
    buffer.context = contexts.current(session)
    if session.checks:
        session.checks.leaks.allocated(buffer)
    if kind != Kind.DEVICE:
        session.untouched.add(buffer)
    session.program.store_values(out, "Q", buffer.address)
    return buffer


def freeable(session: Session, address: int, *kinds: Kind) -> Buffer:
    buffer = session.memory.buffers.get(address)
    if buffer is None or buffer.kind not in kinds or buffer.origin != Origin.ALLOCATED:
        raise CudaError(Status.INVALID_VALUE)
    return buffer


@call("cudaMalloc")
def malloc(session: Session, out: int, size: int) -> None:
    allocate(session, out, size, Kind.DEVICE, "cudaMalloc")


@call("cudaMallocManaged")
def malloc_managed(session: Session, out: int, size: int, flags: Flags) -> None:
    require(flags in (1, 2))
    allocate(session, out, size, Kind.MANAGED, "cudaMallocManaged")


@call("cudaMallocHost", "cuMemAllocHost_v2")
def malloc_host(session: Session, out: int, size: int) -> None:
    host_alloc(session, out, size, 0)


@call("cudaHostAlloc", "cuMemHostAlloc")
def host_alloc(session: Session, out: int, size: int, flags: Flags) -> None:
    require(flags < 8)
    if buffer := allocate(session, out, size, Kind.PINNED, "cudaHostAlloc"):
        buffer.flags = flags


@call("cudaMallocPitch")
def malloc_pitch(session: Session, out: int, pitch_out: int, width: int, height: int) -> None:
    require(pitch_out)
    allocate(session, out, pitch_for(width) * height, Kind.DEVICE, "cudaMallocPitch")
    session.program.store_values(pitch_out, "Q", pitch_for(width) if height else 0)


@call(InnerCall.MALLOC_3D)
def malloc_3d(session: Session, out: int, width: int, height: int, depth: int) -> None:
    allocate(session, out, pitch_for(width) * height * depth, Kind.DEVICE, "cudaMalloc3D")
    session.program.store_values(out + 8, "3Q", pitch_for(width) if height and depth else 0, width, height)


def pitch_for(width: int) -> int:
    return width + -width % _PITCH_ALIGNMENT


@call("cudaFree", "cuMemFree_v2")
def free(session: Session, address: int) -> None:
    if address:
        buffer = freeable(session, address, *Kind)
        require(buffer.pool or buffer.kind != Kind.PINNED)
        if not buffer.pool:  # for which the caller has to wait
            session.synchronise()
        session.free(buffer)


@call("cudaFreeHost", "cuMemFreeHost")
def free_host(session: Session, address: int) -> None:
    if address:
        buffer = freeable(session, address, Kind.PINNED)
        session.synchronise()
        session.free(buffer)


@call("cudaMemGetInfo")
def memory_info(session: Session, free_out: int, total_out: int) -> None:
    tell_memory(session, free_out, total_out, "cudaMemGetInfo")


def tell_memory(session: Session, free_out: int, total_out: int, by: str) -> None:
    total = properties.identity(session.gpu)[1]
    free = min(session.gpu.memory_bytes, session.mapping.capacity) - session.memory.used
    if free_out and not is_asked_by_allocator(session):
        session.memory.host_doubt.told(f"the free memory by {by}")
    for out, value in ((free_out, free), (total_out, total)):
        if out:
            session.program.store_values(out, "Q", value)


@call("cudaPointerGetAttributes")
def pointer_attributes(session: Session, out: int, address: int) -> None:
    buffer = session.memory.find(address)
    if buffer is None:
        session.program.store_values(out, "iiQQ", 0, NO_DEVICE, 0, address)
    else:
        session.program.store_values(out, "iiQQ", buffer.kind, 0, address, 0 if buffer.kind == Kind.DEVICE else address)


@call("cudaHostRegister", "cuMemHostRegister", "cuMemHostRegister_v2")
def register_host(session: Session, address: int, size: int, flags: Flags) -> None:
    require(address and 0 < size < session.gpu.memory_bytes and flags < 16 and not session.memory.holds(address))
    overlaps = any(buffer.address < address + size and address < buffer.end for buffer in session.mirrors)
    require(not overlaps, Status.HOST_MEMORY_ALREADY_REGISTERED)
    name = f"cudaHostRegister #{session.next_allocation()}"
    buffer = session.memory.register(name, address, lazy_zeros(size), Kind.PINNED)
    buffer.context = contexts.current(session)
    buffer.flags, session.mirrors[buffer] = flags, bool(flags & _HOST_MAPPED)


@call("cudaHostUnregister", "cuMemHostUnregister")
def unregister_host(session: Session, address: int) -> None:
    buffer = session.memory.buffers.get(address)
    if buffer is None or buffer not in session.mirrors:
        raise CudaError(Status.HOST_MEMORY_NOT_REGISTERED)
    session.synchronise()
    session.free(buffer)


def holder(session: Session, address: int, size: int, *kinds: Kind) -> Buffer:
    buffer = session.memory.find(address)
    if buffer is None or buffer.kind not in kinds or address + size > buffer.end:
        raise CudaError(Status.INVALID_VALUE)
    return buffer


@call("cudaHostGetDevicePointer", "cuMemHostGetDevicePointer_v2")
def device_pointer(session: Session, out: int, address: int) -> None:
    buffer = holder(session, address, 1, Kind.PINNED, Kind.MANAGED)
    if buffer in session.mirrors:
        session.mirrors[buffer] = True
    session.program.store_values(out, "Q", address)


@call("cudaHostGetFlags", "cuMemHostGetFlags")
def host_flags(session: Session, out: int, address: int) -> None:
    session.program.store_values(out, "I", holder(session, address, 1, Kind.PINNED).flags | _HOST_MAPPED)
