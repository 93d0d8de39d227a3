"""Says in words why a worker stopped."""

from warpcount.certainty.causes import Cause, cause_of, origin_of
from warpcount.engine.execute.misuses import error_of_misuse
from warpcount.engine.execute.runner import Runner
from warpcount.engine.execute.syscalls import AssertionFailed
from warpcount.engine.inputs.memory import SPACING, AddressSpace
from warpcount.errors import InputError, KernelFault, WarpcountError
from warpcount.ir.operations import Sample
from warpcount.ir.spaces import Space
from warpcount.native.layout.code import INSTRUCTION_BYTES, Count
from warpcount.native.layout.memory import CONSTANT_BANKS
from warpcount.native.layout.tensor_maps import Flaw
from warpcount.native.layout.tensor_memory import Misuse
from warpcount.native.layout.textures import TextureFlaw
from warpcount.native.layout.worker import Status
from warpcount.results.words import plural

_MANY_ITERATIONS = 1000
_FLAWS = {
    Flaw.MAP: "its tensor map is not a valid one. Check that the call that encodes it succeeded.",
    Flaw.RANK: "its tensor map has another number of dimensions. Encode one that matches.",
    Flaw.MODE: "one of the copy and its tensor map is tiled, and the other im2col. Encode a map that matches.",
    Flaw.START: "the box does not start on a multiple of 16 bytes. Change the innermost coordinate.",
    Flaw.NEGATIVE: "a store cannot start before the tensor, nor have corners outside it. Change those.",
    Flaw.CORNER: "the first pixel lies outside the bounding box. Change the coordinates or the corners.",
    Flaw.ELEMENT: "this reduction does not take the tensor map's type. Use another type.",
    Flaw.GATHER: "a gather or scatter needs a tensor map whose box has one row. Encode one that has.",
}
_TEXTURE_FLAWS = {
    TextureFlaw.NO_TEXTURE: "its handle is no texture object. Check that one was created, and not destroyed.",
    TextureFlaw.NO_SURFACE: "its handle is no surface object. Check that one was created, and not destroyed.",
    TextureFlaw.OUTSIDE: "it lies outside the surface. Keep inside, with x in bytes, or use another boundary mode.",
    TextureFlaw.MISALIGNED: "x is no multiple of the access's size. Give x in bytes.",
}


def _who(runner: Runner, lane: int) -> str:
    thread, block = (",".join(map(str, index)) for index in (runner.thread_index(lane), runner.block.index))
    return f"thread ({thread}) of block ({block})"


def assertion(failure: AssertionFailed) -> KernelFault:
    place = failure.runner.program.plan.code.instructions[failure.runner.stopped_site].place
    return KernelFault(f"{failure.message} in {_who(failure.runner, failure.lane)}, at {place}.", "assert")


def error_of(runner: Runner, memory: AddressSpace) -> WarpcountError:
    if runner.worker.status == Status.TOO_LARGE_TO_CHECK:
        return InputError(
            "Checking this launch needs more memory than there is, or it synchronises over 4 billion times. "
            "Check a smaller launch."
        )
    stop = runner.worker.stop
    lanes = stop.lanes & stop.active or stop.active or stop.lanes
    lane = (lanes & -lanes).bit_length() - 1
    error = _worded(runner, memory, _who(runner, lane))
    if isinstance(error, KernelFault):
        error.culprit = runner.stopped_site, tuple(runner.block.index), tuple(runner.thread_index(lane))
    return error


def _worded(runner: Runner, memory: AddressSpace, thread: str) -> WarpcountError:
    worker, site = runner.worker, runner.stopped_site
    code = runner.program.plan.code
    stop, place = worker.stop, code.instructions[site].place
    match worker.status:
        case Status.OUT_OF_BOUNDS if stop.space == Space.LOCAL and stop.address >> 31 & 1:
            message = f"Stack overflow: {thread} needs more than its {runner.shape.stack:,} bytes of stack in {place}."
            return KernelFault(f"{message} Recurse less deeply, or raise --stack.", "stack")
        case Status.OUT_OF_BOUNDS:
            return KernelFault(f"Out of bounds: {thread} accesses {_bytes(runner, memory)}, in {place}.", "address")
        case Status.MISALIGNED:
            return KernelFault(
                f"Misaligned address: {thread} accesses {_bytes(runner, memory)}, in {place}.", "misaligned"
            )
        case Status.READ_ONLY:
            return KernelFault(f"Read-only memory: {thread} writes {_bytes(runner, memory)}, in {place}.", "address")
        case Status.WILD_JUMP if (
            code.data is None and stop.address == code.instructions[-1].address + INSTRUCTION_BYTES
        ):
            return InputError(f"The listing stops after {place}, but the kernel goes on. Give all of its code.")
        case Status.WILD_JUMP:
            return KernelFault(
                f"Wild jump: {thread} goes to {stop.address:#06x}, where no code starts, after {place}.", "jump"
            )
        case Status.TRAP:
            return KernelFault(f"Trap: {thread} executed {place}.", "trap")
        case Status.DEADLOCK:
            return KernelFault(f"Deadlock: {thread} waits at {place} for threads that never arrive.", "deadlock")
        case Status.WAITING:
            return _endless_wait(runner, thread)
        case Status.ABSENT_BLOCK:
            size = worker.cluster.block_count
            why = f"but the cluster has {plural(size, 'block')}" if stop.address >= size else "which has exited"
            message = f"Absent block: {thread} accesses the shared memory of rank {stop.address}, {why}, in {place}."
            return KernelFault(
                message + " Synchronise the cluster before a block exits." * (stop.address < size), "trap"
            )
        case Status.BAD_COPY if stop.address == Flaw.UNMODELLED:
            return InputError(
                f"warpcount cannot execute {place} with its tensor map. "
                "Use no swizzle that flips 8 bytes, and padded elements only in loads that are not interleaved."
            )
        case Status.BAD_COPY:
            return KernelFault(f"Bad tensor copy by {thread} in {place}: {_FLAWS[Flaw(stop.address)]}", "instruction")
        case Status.BAD_TEXTURE if not runner.program.plan.signature.execute:
            return _needs_texture(place)
        case Status.BAD_TEXTURE:
            kind = "misaligned" if stop.address == TextureFlaw.MISALIGNED else "address"
            return KernelFault(f"Bad access by {thread} in {place}: {_TEXTURE_FLAWS[TextureFlaw(stop.address)]}", kind)
        case Status.TENSOR_MISUSE:
            return error_of_misuse(Misuse(stop.address), stop.size, thread, place)
        case Status.BUDGET:
            return KernelFault(
                f"Endless loop? {thread.capitalize()} is still in {_loop_around(runner, site)} after the block's "
                f"budget of {worker.policy.budget:,} warp instructions. Raise --budget if the loop does end.",
                "budget",
            )
        case Status.OVERFLOW:
            return InputError(f"One block runs {_loop_around(runner, site)} over 2^62 times. Count a smaller launch.")
        case Status.REFUSED:
            return _refusal(runner, site, "")
    if cause_of(stop.taint) is Cause.UNKNOWN:
        return InputError(
            f"The count depends on argument {origin_of(stop.taint)}, which is unknown: it decides {place}. "
            "Give its value or its data."
        )
    return _refusal(runner, origin_of(stop.taint), f", and its result decides {place}")


def _endless_wait(runner: Runner, thread: str) -> KernelFault:
    plan = runner.program.plan
    flow = plan.dependences.flow
    poll = flow.instructions[min(plan.waits.loop_at[flow.block_of[runner.stopped_site]].polls)]
    if poll.opcode == "SYNCS":
        what = "an mbarrier whose phase never ends. Check its arrivals, and that the bytes expected are those copied."
    else:
        what = (
            "a value that never comes, since every thread that could run is waiting too. "
            "Launches run one at a time here, so its writer must be in this one, "
            "and in a block that fits on the GPU beside those that wait."
        )
    return KernelFault(f"Deadlock: {thread} waits at {poll.place} for {what}", "deadlock")


def _needs_texture(place: str) -> InputError:
    return InputError(
        f"The count rests on the texture or surface that {place} reads, which only a program can make. "
        "Count the whole program with `warpcount run`."
    )


def _refusal(runner: Runner, site: int, consequence: str) -> InputError:
    plan = runner.program.plan
    steps = [index for index, owner in enumerate(plan.dependences.sites) if owner == site]
    reason = next(filter(None, map(plan.unknowns.refusal, steps)), "this form of the instruction")
    place = plan.code.instructions[site].place
    if any(isinstance(access.op, Sample) for index in steps for access in plan.slicer.steps[index].form.accesses):
        return _needs_texture(place)
    if plan.code.data is None and "constant" in reason:
        return InputError(
            f"A listing does not hold {reason}, which {place} reads{consequence}. Give the cubin or source."
        )
    mend = "Counting without executing may still work." if plan.signature.execute else "The launch cannot be counted."
    return InputError(f"warpcount cannot execute {reason} in {place}{consequence}. {mend}")


def _bytes(runner: Runner, memory: AddressSpace) -> str:
    worker = runner.worker
    address, size = worker.stop.address, plural(worker.stop.size, "byte")
    offset = (address & 0xFFFFFFFF ^ 1 << 31) - (1 << 31)
    if worker.stop.space == Space.SHARED:
        offset -= runner.shape.reserved_shared
        own = runner.shape.shared - runner.shape.reserved_shared
        return f"{size} at offset {offset:,} of shared memory ({own:,} bytes)"
    if worker.stop.space == Space.LOCAL:
        return f"{size} at offset {offset:,} of its local memory ({runner.shape.stack:,} bytes)"
    if worker.stop.space == Space.CONSTANT:
        bank = min(address >> 32, CONSTANT_BANKS - 1)
        return f"{size} at offset {offset:,} of constant bank {bank} ({worker.memory.banks[bank].span:,} bytes)"
    return global_bytes(address, worker.stop.size, memory)


def global_bytes(address: int, count: int, memory: AddressSpace) -> str:
    nearest, size = memory.nearest(address), plural(count, "byte")
    for name, addresses in () if memory.find(address) else memory.freed:
        if address in addresses:
            return f"{size} at offset {address - addresses.start:,} of {name}, which has been freed"
    if nearest is None or abs(address - nearest.address) > SPACING // 2:
        return f"{size} at {address:#x}, far from every buffer"
    return f"{size} at offset {address - nearest.address:,} of {nearest.name} ({nearest.size:,} bytes)"


def _loop_around(runner: Runner, site: int) -> str:
    flow = runner.program.plan.dependences.flow
    around = [loop for loop in flow.loops if flow.block_of[site] in loop.blocks]
    if not around:
        return flow.instructions[site].place

    runs = runner.counts[runner.program.counters, Count.EXECUTIONS]
    busy = [loop for loop in around if runs[loop.header.sites.start] > _MANY_ITERATIONS] or around
    sites = [site for block in min(busy, key=lambda loop: loop.depth).blocks for site in block.sites]
    return f"the loop from {flow.instructions[min(sites)].address:#06x} to {flow.instructions[max(sites)].place}"
