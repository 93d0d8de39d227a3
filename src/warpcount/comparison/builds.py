"""The versions in one file of code: each chosen kernel, built with each combination of settings."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from warpcount.api.kernels import Kernel, Module
from warpcount.code.containers import bundles_at, origin_of
from warpcount.code.library import Library, open_library
from warpcount.code.model import KernelCode
from warpcount.code.names import NoSuchKernel, matching
from warpcount.comparison.macros import macros_of
from warpcount.comparison.request import BLOCK, GPU, REGISTER_CAPS, Request, register_cap
from warpcount.comparison.versions import Version, check_number, combinations
from warpcount.errors import InputError, WarpcountError
from warpcount.results.comparison import Setting
from warpcount.toolchain.processes import working_ahead

_CAP_FLAG = re.compile(r"--?maxrregcount=(\w+)")
_TEMPLATE_ARGUMENT = re.compile(r"(?<=[<,])\s*(\w+)\s*(?=[>,])")


def versions_in_file(path: str, request: Request) -> list[Version]:
    is_source = os.path.isfile(path) and _is_source(path)
    if not is_source and any(name in request.vary for name in REGISTER_CAPS):
        raise InputError(f"{origin_of(path)} is compiled already, so its registers cannot be capped. Give the source.")
    every, builder = combinations(request.vary), _Builder(path, request)
    if is_source:
        names = [name for name in request.vary if name not in (BLOCK, GPU, *REGISTER_CAPS)]
        builder.macros = macros_of(path, names, partial(builder.open_either, every[0], every[-1]))
        request.used.update(builder.macros)
        recipes = {builder.recipe(settings, builder.macros) for settings in every}
        if len(recipes) > 1:  # on all cores, into the compiler's cache
            with working_ahead([partial(open_library, path, *recipe) for recipe in recipes]) as wait_for:
                wait_for(len(recipes))
    versions: list[Version] = []
    for settings in every:
        try:
            library = builder.open(settings, builder.macros)
        except WarpcountError as error:
            versions.append(Version(origin_of(path), settings, error=str(error)))
        else:
            versions += versions_in_module(Module(library), request, settings)
            check_number(len(versions))
    return versions


def versions_in_module(module: Module, request: Request, settings: dict[str, Setting]) -> Iterator[Version]:
    library = module.library
    patterns = [_with_template_arguments(pattern, request, settings) for pattern in request.kernels]
    names = list(dict.fromkeys(name for pattern in patterns or ["*"] for name in matching(library.names, pattern)))
    request.matched.update(given for given, one in zip(request.kernels, patterns, strict=True) if matching(names, one))
    check_number(len(names))
    try:
        if not names:
            raise NoSuchKernel(library.origin, " or ".join(patterns) or "*", library.names)
        codes = [code for name in names for code in library.versions(name)]
    except WarpcountError as error:
        yield Version(library.origin, settings, error=str(error))
        return
    for code in codes if patterns else sorted(codes, key=_place_in_source):
        yield version_of(Kernel(code, module), library.origin, request, settings)


def version_of(kernel: Kernel, file: str, request: Request, settings: dict[str, Setting]) -> Version:
    """Triton's own settings count as varied, so that they name its kernels and a launch can use them."""
    needs, cap, notes = kernel.code.needs, register_cap(settings), []
    if needs:
        settings = {
            "num_warps": needs.threads // 32,
            **({"num_stages": needs.stages} if needs.stages else {}),
            **settings,
        }
    for flag in request.flags:
        if match := _CAP_FLAG.fullmatch(flag):
            cap = register_cap({REGISTER_CAPS[0]: settings.get(match[1], 0)}) or cap
    if cap and (kernel.code.registers or 0) > cap:
        notes.append(
            f"It has more than {cap} registers: ptxas has a lower limit, and __launch_bounds__ overrides a cap."
        )
    return Version(file, settings, kernel, partial(request.launch, settings), notes=tuple(notes))


class _Builder:
    def __init__(self, path: str, request: Request) -> None:
        self._path, self._request = path, request
        self.macros: set[str] = set()
        self._libraries: dict[object, Library | WarpcountError] = {}

    def recipe(self, settings: Mapping[str, Any], macros: set[str]) -> tuple[str | None, tuple[str, ...]]:
        """The architecture and the flags."""
        request, cap = self._request, register_cap(settings)
        flags = [self._with_value(flag, settings) for flag in request.flags]
        flags += [f"-D{name}={value}" for name, value in request.constants.items()]
        flags += [f"-D{name}={_in_c(settings[name])}" for name in sorted(macros)]
        return request.arch_of(settings), (*flags, *([f"-maxrregcount={cap}"] if cap else []))

    def open(self, settings: Mapping[str, Any], macros: set[str]) -> Library:
        recipe = self.recipe(settings, macros)
        if recipe not in self._libraries:
            try:
                self._libraries[recipe] = open_library(self._path, *recipe)
            except WarpcountError as error:
                self._libraries[recipe] = error
        if isinstance(library := self._libraries[recipe], WarpcountError):
            raise library
        return library

    def open_either(self, first: Mapping[str, Any], last: Mapping[str, Any], macros: set[str]) -> Library:
        """The values at one end of a range may not compile."""
        try:
            return self.open(first, macros)
        except WarpcountError:
            return self.open(last, macros)

    def _with_value(self, flag: str, settings: Mapping[str, Any]) -> str:
        """As in `-maxrregcount=CAP` or `-DTILE=B`."""
        start, equals, name = flag.rpartition("=")
        if name not in settings:
            return flag
        self._request.used.add(name)
        return f"{start}{equals}{_in_c(settings[name])}"


def _in_c(value: Setting) -> str:
    """nvcc splits a flag at its commas."""
    return str(value).lower() if isinstance(value, bool) else str(value).replace(",", "\\,")


def _with_template_arguments(pattern: str, request: Request, settings: Mapping[str, Any]) -> str:
    request.used.update(settings.keys() & _TEMPLATE_ARGUMENT.findall(pattern))
    return _TEMPLATE_ARGUMENT.sub(lambda match: str(settings.get(match[1], match[1])), pattern)


def _is_source(path: str) -> bool:
    try:
        return any(image.kind == "source" for image in next(bundles_at(path), ()))
    except WarpcountError:  # it gets its row when it is opened
        return False


def _place_in_source(code: KernelCode) -> tuple[str, int]:
    """A cubin has its kernels in no telling order, and the first version is the reference."""
    lines = [one.source[-1] for one in code.instructions[:1] if one.source]
    return (lines[0].file, lines[0].line) if lines else ("", 0)
