"""Reads one side of a diff: code of any kind, a saved result, or a folder of either."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from warpcount.analysis import launched
from warpcount.analysis.entries import Entry, Part, Side
from warpcount.analysis.sassdiff import Line
from warpcount.analysis.sizes import Sized, Survey
from warpcount.code import arch as archs
from warpcount.code.containers import STANDARD_INPUT, NoDeviceCode, bundles_in, files_in, open_window, origin_of
from warpcount.code.images import check_size
from warpcount.code.names import NoSuchKernel, is_meant
from warpcount.code.texts import is_saved_result
from warpcount.code.window import Window
from warpcount.errors import InputError
from warpcount.results.common import Document, users_line
from warpcount.results.diff import Figures
from warpcount.results.documents import SNIFFED_BYTES, NotAResult, decode_result, looks_like_result
from warpcount.results.launch import LaunchResult
from warpcount.results.program import ProgramResult
from warpcount.results.static import KernelSize, StaticResult
from warpcount.results.timing import DURATION, Prediction, TimeResult

MEASURES = {"static": "instructions in the code", "executed": "executed instructions", "time": "predicted time"}

_COMPARED = (StaticResult, LaunchResult, ProgramResult, TimeResult)


def read_side(path: str | os.PathLike[str], survey: Survey) -> Side:
    origin = origin_of(path)
    is_folder = path != STANDARD_INPUT and os.path.isdir(path)
    if is_folder:
        try:
            survey.add(path)
        except NoDeviceCode:
            return _chosen(_of_folder(Path(path), origin), survey)
    else:
        window = open_window(path)
        if looks_like_result(window[:SNIFFED_BYTES]):
            return side_of(_decoded(window, origin), origin, survey)
        bundles = bundles_in(window, origin, path)
        survey.add_images([image for bundle in bundles for image in bundle], origin)
    compiled = {each.file for each in survey.compiles}
    entries = [
        replace(_of_size(kernel.size, compiled), listing=partial(_listing, kernel), parts=partial(_parts, kernel))
        for kernel in survey.finish()
    ]
    is_fragment = any(kernel.size.kind == "fragment" for kernel in survey.kernels)
    warnings = [f"{origin} is a fragment, and may not be whole."] if is_fragment else []
    if is_folder and _has_results(Path(path)):
        warnings.append(f"{origin} holds code, so its saved results are not compared. Give them a folder of their own.")
    return Side(origin, "static", entries, warnings, survey.omissions)


def side_of(result: Document, origin: str, survey: Survey) -> Side:
    return _chosen(_saved(result, origin), survey)


def _decoded(window: Window, origin: str) -> Document:
    check_size(len(window), origin)
    return decode_result(window[:], origin)


def _json_files(folder: Path) -> list[Path]:
    return [path for path in files_in(folder) if path.suffix.lower() == ".json"]


def _has_results(folder: Path) -> bool:
    return any(is_saved_result(open_window(path)) for path in _json_files(folder))


def _of_folder(folder: Path, origin: str) -> Side:
    """Each result is a test that has the file's name, or puts that name before those of its own tests."""
    files: dict[str, Side] = {}
    for path in _json_files(folder):
        try:
            result = _decoded(open_window(path), origin_of(path))
        except NotAResult:
            continue
        if isinstance(result, _COMPARED):
            files[origin_of(path.relative_to(folder).with_suffix(""))] = _saved(result, origin_of(path))
    if not files:
        raise InputError(f"{origin} holds no device code and no saved result. Give a folder that has one or the other.")
    first = next(iter(files.values()))
    whole = Side(origin, first.measure, [], files=tuple(files))
    for name, side in files.items():
        if side.measure != first.measure:
            raise InputError(
                f"{first.origin} counts {MEASURES[first.measure]} and {side.origin} {MEASURES[side.measure]}. "
                "Keep each kind of result in a folder of its own."
            )
        whole.entries += side.entries
        whole.warnings += side.warnings
        whole.unfinished += side.unfinished
        if side.runs:
            whole.runs[name] = side.runs[""]
        for test, part in side.by_test.items():
            whole.tests[f"{name}: {test}" if test else name] = replace(part, tests={}, prediction=side.prediction)
    whole.prediction = first.prediction and Prediction(
        first.prediction.gpu, first.prediction.caches, first.prediction.expected_error, {}
    )
    return whole


def _saved(result: Document, origin: str) -> Side:
    if isinstance(result, StaticResult):
        compiled = {each.file for each in result.compiles}
        return Side(origin, "static", [_of_size(size, compiled) for size in result.kernels], [], [*result.omissions])
    if isinstance(result, LaunchResult):
        return launched.of_launch(result, origin)
    if isinstance(result, ProgramResult):
        return launched.of_program(result, origin)
    if isinstance(result, TimeResult):
        return launched.of_time(result, origin)
    command = result.__struct_config__.tag
    raise InputError(f"{origin} is a result of `{command}`. Give one of `static`, `count`, `time` or `run`.")


def _chosen(side: Side, survey: Survey) -> Side:
    """With only the kernels that `--arch` and `--kernel` choose, and the sum of their times."""
    held = [entry for entry in side.entries if archs.matches(entry.arch, survey.arch)]
    meant = {id(entry) for entry in held if survey.pattern is None or is_meant(entry.name, survey.pattern)}
    if not held:
        wanted = f"{survey.arch} kernel" if survey.arch else "kernel"
        raise InputError(f"{side.origin} holds no {wanted} to compare.")
    if not meant:
        raise NoSuchKernel(side.origin, survey.pattern, (entry.name for entry in held))
    for part in (side, *side.tests.values()):
        part.entries = [entry for entry in part.entries if id(entry) in meant]
    side.tests = {name: test for name, test in side.tests.items() if test.entries or test.library_calls}
    if (prediction := side.prediction) and not prediction.metrics:
        times = [entry.figures.time for entry in side.entries]
        total: dict[str, float] = {DURATION: sum(filter(None, times))}
        side.prediction = None if None in times else msgspec.structs.replace(prediction, metrics=total)
    return side


def _of_size(size: KernelSize, compiled: set[str]) -> Entry:
    figures = Figures(size.instructions, size.registers, size.spills, size.shared, size.local)
    return Entry(
        size.name,
        size.demangled,
        size.arch,
        size.level,
        figures,
        size.opcodes,
        compiler=size.compiler,
        is_kernel=size.kind != "function",
        file=size.file,
        checksum=size.checksum,
        digests=size.digests,
        max_threads=size.max_threads,
        in_fatbin=size.in_fatbin,
        is_by_product=size.level == "ptx" and size.file in compiled,
    )


def _listing(kernel: Sized) -> list[Line]:
    from warpcount.analysis.breakdown import look_into

    return [Line(instruction.address, instruction.text) for instruction in look_into([kernel])[0].instructions]


def _parts(kernel: Sized, name: str) -> Iterator[Part]:
    from warpcount.analysis.breakdown import look_into

    if name not in ("instructions", "spills"):
        return
    code = look_into([kernel])[0].instructions
    sources = kernel.tree.sources([kernel.size.name, *(one.function for one in code)], (one.source for one in code))
    for instruction in code:
        if name == "instructions" or instruction.is_spill:
            line = users_line(sources.renamed(instruction.source))
            yield Part(line, sources.text_at(line) if line else "", 1)
