"""From what a user gave to named rows: measured already if they were saved, and otherwise still to be measured."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from warpcount.api.kernels import Kernel, Module, load
from warpcount.code.containers import STANDARD_INPUT, open_window, origin_of
from warpcount.comparison import autotuners, builds, saved
from warpcount.comparison.request import Request
from warpcount.comparison.versions import Version, check_number, combinations, file_labels, labels_of, numbered
from warpcount.errors import InputError
from warpcount.results.common import Document
from warpcount.results.comparison import Variant
from warpcount.results.documents import SNIFFED_BYTES, looks_like_result, read_result
from warpcount.results.names import plain_name

Row = Version | Variant


def rows_of(inputs: Sequence[Any] | Mapping[str, Any], request: Request) -> dict[str, Row]:
    """A name says which input a row is from, if there are several, and what sets it apart there."""
    given = [os.fspath(one) if isinstance(one, os.PathLike) else one for one in _values(inputs)]
    check_number(len(given))
    for path in given:
        if isinstance(path, str) and path != STANDARD_INPUT and not os.path.exists(path):
            open_window(path)  # a mistake should not wait for the compiler
    groups = [_rows_in(one, request, len(given) == 1) for one in given]
    check_number(sum(map(len, groups)))
    if not all(groups):
        raise InputError("One input has no version to compare. Check that its autotuner does not prune them all.")
    titles = list(map(str, inputs)) if isinstance(inputs, Mapping) else _titles(given, groups)
    names = []
    for title, rows in zip(titles, groups, strict=True):
        versions = [row for row in rows if isinstance(row, Version)]
        for label in labels_of(versions) or [row.name for row in rows if isinstance(row, Variant)]:
            names.append(f"{title} {label}".strip() if len(groups) > 1 or not label else label)
    return dict(zip(numbered(names), (row for rows in groups for row in rows), strict=True))


def _values(inputs: Sequence[Any] | Mapping[str, Any]) -> Sequence[Any]:
    return list(inputs.values()) if isinstance(inputs, Mapping) else inputs


def _rows_in(given: Any, request: Request, is_alone: bool) -> Sequence[Row]:
    if isinstance(given, str):
        return _rows_in_file(given, request, is_alone)
    if isinstance(given, Document):
        return saved.variants_in(given, "", request, is_alone)
    if autotuners.is_triton_function(given):
        return autotuners.versions_of_function(given, "", request)
    every = combinations(request.vary)
    if isinstance(given, Kernel):
        return [builds.version_of(given, "", request, settings) for settings in every]
    if not isinstance(given, Module) and not hasattr(given, "asm"):
        raise InputError(
            f"Cannot compare the type {type(given).__name__}. Give paths, results, kernels or Triton functions."
        )
    module = given if isinstance(given, Module) else load(given)
    return [version for settings in every for version in builds.versions_in_module(module, request, settings)]


def _rows_in_file(path: str, request: Request, is_alone: bool) -> Sequence[Row]:
    if os.path.isfile(path):
        if path.endswith(".py"):
            functions = autotuners.functions_in(path, request)
            return [one for each in functions for one in autotuners.versions_of_function(each, path, request)]
        if path.lower().endswith(".json") or looks_like_result(open_window(path)[:SNIFFED_BYTES]):
            return saved.variants_in(read_result(path), origin_of(path), request, is_alone)
    return builds.versions_in_file(path, request)


def _titles(given: Sequence[Any], groups: Sequence[Sequence[Row]]) -> list[str]:
    """A file goes by its name, and anything else by its first kernel's."""
    files = iter(file_labels([origin_of(one) for one in given if isinstance(one, str)]))
    return [next(files) if isinstance(one, str) else _kernel_of(rows) for one, rows in zip(given, groups, strict=True)]


def _kernel_of(rows: Sequence[Row]) -> str:
    kernels = (row.kernel for row in rows if row.kernel)
    return next((plain_name(kernel if isinstance(kernel, str) else kernel.name) for kernel in kernels), "version")
