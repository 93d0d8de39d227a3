"""The rows that a saved result gives."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from warpcount.code.names import candidates, is_meant
from warpcount.comparison import figures
from warpcount.comparison.request import Request
from warpcount.comparison.versions import kernel_labels
from warpcount.errors import InputError
from warpcount.results.common import Document
from warpcount.results.comparison import CompareResult, Variant
from warpcount.results.launch import CERTAINTIES, LaunchResult
from warpcount.results.program import Metrics, ProgramResult, add_metrics
from warpcount.results.static import KernelSize, StaticResult
from warpcount.results.timing import DURATION, TimeResult
from warpcount.results.words import extent


def variants_in(result: Document, file: str, request: Request, is_alone: bool) -> list[Variant]:
    """Each is named by what sets it apart within the result. A program that `is_alone` gives a row for each kernel."""
    blank = Variant(name="", file=file)
    match result:
        case LaunchResult():
            _chosen([result.kernel], file, request)
            return [figures.with_count(blank, result)]
        case TimeResult():
            _chosen([result.kernel], file, request)
            return [figures.with_time(blank, result)]
        case StaticResult():
            return _of_sizes(blank, result, request)
        case ProgramResult():
            chosen = _chosen(
                [one.kernel for one in result.launches] + [one.kernel for one in result.faults], file, request
            )
            launches = [launch for launch in result.launches if launch.kernel in chosen]
            if DURATION in result.metrics:
                blank = replace(blank, gpu=result.gpu, caches="carried", expected_error=result.expected_error)
            if is_alone and launches:
                faults = [fault for fault in result.faults if fault.kernel in chosen]
                failed = [
                    replace(blank, name=fault.demangled, failure="fault", error=fault.message) for fault in faults
                ]
                return [*_of_distinct_launches(blank, launches, bool(request.kernels)), *failed]
            return [_of_program(blank, result, launches)]
        case CompareResult():
            return [replace(variant, outputs=None) for variant in result.variants]
    raise InputError(
        f"{file or 'One input'} is a result of `{result.__struct_config__.tag}`, which has no versions to compare. "
        "Save one with `count`, `time`, `run` or `static`."
    )


def _chosen(names: Sequence[str], file: str, request: Request) -> set[str]:
    matches = {(pattern, name) for name in set(names) for pattern in request.kernels if is_meant(name, pattern)}
    request.matched.update(pattern for pattern, _ in matches)
    if request.kernels and not matches:
        wanted = " or ".join(map(repr, request.kernels))
        raise InputError(f"{file or 'One result'} has no kernel {wanted}. It has: {candidates(names) or 'none'}.")
    return {name for _, name in matches} or set(names)


def _of_sizes(blank: Variant, result: StaticResult, request: Request) -> list[Variant]:
    sizes = [size for size in result.kernels if size.level == "sass" and size.kind != "function"]
    sizes = [size for size in sizes if request.arch in (None, size.arch)]
    if not sizes:
        raise InputError(f"{blank.file or 'One result'} has no kernel with SASS for {request.arch or 'any GPU'}.")
    chosen = _chosen([size.name for size in sizes], blank.file, request)
    labels, archs = kernel_labels(sorted(chosen)), {size.arch for size in sizes}

    def row(size: KernelSize) -> Variant:
        words = [labels[size.name]] * (len(labels) > 1) + [size.arch] * (len(archs) > 1)
        fields = ("demangled", "arch", "instructions", "registers", "shared", "local", "spill_stores", "spill_loads")
        return replace(blank, name=" ".join(words), kernel=size.name, **{one: getattr(size, one) for one in fields})

    return [row(size) for size in sizes if size.name in chosen]


def _of_distinct_launches(blank: Variant, launches: Sequence[LaunchResult], are_chosen: bool) -> list[Variant]:
    """The last launch of each code and shape. If some kernel was built in several ways, as by an autotuner, only it."""
    distinct = {
        (one.kernel, one.resources, one.shared, one.block, one.grid, len(one.instructions)): one for one in launches
    }
    builds = Counter(kernel for kernel, *_ in {(*key[:2], key[-1]) for key in distinct if key[-1]})
    tuned = [one for one in distinct.values() if builds[one.kernel] > 1 and not are_chosen] or list(distinct.values())
    labels, shapes = kernel_labels([one.kernel for one in tuned]), Counter(one.kernel for one in tuned)

    def name(one: LaunchResult) -> str:
        shape = f" grid={extent(one.grid)} block={extent(one.block)}" + f" shared={one.shared}" * bool(one.shared)
        return labels[one.kernel] + shape * (shapes[one.kernel] > 1)

    return [replace(figures.with_count(blank, one), name=name(one)) for one in tuned]


def _of_program(blank: Variant, program: ProgramResult, launches: Sequence[LaunchResult]) -> Variant:
    """Its launches added up, with the code's figures of the one that executed most."""
    failure = next((fault.message for fault in program.faults), program.stopped)
    failure = failure or (f"The program ended with status {program.exit_status}." if program.exit_status else "")
    if not launches:
        return replace(
            blank, failure="fault" if failure else "launch", error=failure or "The program launched no kernel."
        )
    rows, sums = [figures.with_count(blank, launch) for launch in launches], Metrics()
    for launch in launches:
        add_metrics(sums, launch.metrics)
    hottest = max(rows, key=lambda row: row.executed or 0)
    notes = [f"It is the sum of {len(rows):,} launches. Registers, spills and occupancy are the largest launch's."]
    notes = notes * (len(rows) > 1) + ["Its calls of closed libraries are in no figure."] * bool(program.library_calls)
    return replace(
        hottest,
        metrics=dict(sums),
        bank_conflicts=figures.bank_conflicts(sums),
        certainty=max((program.certainty, *(one.certainty for one in launches)), key=CERTAINTIES.index),
        failure="fault" if failure else None,
        error=failure,
        notes=tuple(notes),
    )
