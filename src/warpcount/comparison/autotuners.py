"""The versions of a Triton function: each configuration of its autotuner, compiled with no GPU."""

import contextlib
import copy
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from warpcount.api.kernels import load
from warpcount.api.tensors import type_name
from warpcount.code import arch as archs
from warpcount.comparison.request import REGISTER_CAPS, Launch, Request, register_cap
from warpcount.comparison.versions import Version, check_number, combinations
from warpcount.errors import InputError, WarpcountError
from warpcount.results.comparison import Setting
from warpcount.results.words import listed
from warpcount.toolchain.compiler import DEFAULT_ARCH

_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def is_triton_function(value: object) -> bool:
    """With or without an autotuner or heuristics around it."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(value).__mro__}
    return ("triton", "KernelInterface") in kinds


def functions_in(path: str, request: Request) -> list[Any]:
    """Runs a Python file as an import does. With no pattern it gives the autotuners, or else all Triton functions."""
    found = {name: value for name, value in _imported(path).items() if is_triton_function(value)}
    if not found:
        raise InputError(f"{path} has no @triton.jit function at its top level. Give a file that has one.")
    matches = {pattern: [name for name in found if fnmatchcase(name, pattern)] for pattern in request.kernels}
    request.matched.update(pattern for pattern, names in matches.items() if names)
    tuned = [name for name, function in found.items() if _Layers.of(function).tuner]
    names = [name for some in matches.values() for name in some] if matches else tuned or list(found)
    if not names:
        raise InputError(f"{path} has no kernel {' or '.join(map(repr, matches))}. It has: {'; '.join(found)}.")
    return [found[name] for name in dict.fromkeys(names)]


def _imported(path: str) -> dict[str, Any]:
    specification = importlib.util.spec_from_file_location(f"_warpcount_{Path(path).stem}", path)
    assert specification and specification.loader
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    sys.path.insert(0, folder := str(Path(path).absolute().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            specification.loader.exec_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{path} needs the package {error.name}. Install warpcount where it is installed.") from error
    except (Exception, SystemExit) as error:
        raise InputError(
            f'Importing {path} failed with {_summary(error)} Put what needs a GPU under `if __name__ == "__main__":`.'
        ) from error
    finally:
        sys.path.remove(folder)
    return vars(module)


class _Layers(NamedTuple):
    """A function taken out of its decorators."""

    function: Any
    tuner: Any
    heuristics: dict[str, Any]

    @classmethod
    def of(cls, wrapped: Any) -> "_Layers":
        tuner, heuristics = None, dict[str, Any]()
        while is_triton_function(wrapped.fn):
            tuner = wrapped if hasattr(wrapped, "configs") else tuner
            heuristics |= getattr(wrapped, "values", {})
            wrapped = wrapped.fn
        return cls(wrapped, tuner, heuristics)


def versions_of_function(wrapped: Any, file: str, request: Request) -> list[Version]:
    layers = _Layers.of(wrapped)
    request.used.update(request.vary.keys() & {*layers.function.arg_names, *_OPTIONS})
    configurations, every = layers.tuner.configs if layers.tuner else [None], combinations(request.vary)
    check_number(len(configurations) * len(every))
    versions = []
    for varied in every:
        for configuration in configurations:
            settings = {**(configuration.all_kwargs() if configuration else {}), **varied}
            call = partial(_call, layers, configuration, settings, request)
            if configuration is None or _is_kept(layers.tuner, configuration, *call()):
                versions.append(_version(layers.function, file, settings, request, call))
    return versions


def _call(
    layers: _Layers, configuration: Any, settings: Mapping[str, Any], request: Request
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments that were given in order, and those that come by name."""
    names = layers.function.arg_names
    keywords = {name: value for name, value in settings.items() if name in (*names, *_OPTIONS)}
    keywords = {**request.constants, **keywords}
    if any(name in settings for name in REGISTER_CAPS):
        keywords["maxnreg"] = register_cap(settings)
    args = request.value_of(request.args, {**request.constants, **settings})
    free = [name for name in names if name not in keywords and name not in layers.heuristics]
    defaults = {one.name: one.default for one in layers.function.params if one.has_default and one.name in free}
    given = dict(zip(free, args, strict=False))
    if len(args) > len(free) or any(name not in given and name not in defaults for name in free):
        raise InputError(
            f"{layers.function.__name__} takes {listed(free)}, but the launch has {len(args)} arguments. "
            "Give a constexpr by name, as in `-D BLOCK=128`."
        )
    given = {**defaults, **given}
    with _users_code("A heuristic or hook"):
        for name, heuristic in layers.heuristics.items():
            keywords[name] = heuristic({**given, **keywords})
        if getattr(configuration, "pre_hook", None):
            given = {name: copy.copy(arg) if hasattr(arg, "block_shape") else arg for name, arg in given.items()}
            configuration.pre_hook({**given, **keywords})
    return given, keywords


def _is_kept(tuner: Any, configuration: Any, given: dict[str, Any], keywords: dict[str, Any]) -> bool:
    """By the autotuner's own pruning, which marks the configurations that cannot be right for these arguments."""
    if not tuner.early_config_prune:
        return True
    fixed = {name: value for name, value in keywords.items() if name not in configuration.all_kwargs()}
    with _users_code("early_config_prune"):
        return configuration in tuner.early_config_prune(tuner.configs, given, **fixed)


def _version(function: Any, file: str, settings: Mapping[str, Any], request: Request, call: Any) -> Version:
    shown: dict[str, Setting] = {
        name: value if isinstance(value, Setting) else str(value) for name, value in settings.items()
    }
    given, keywords = call()
    types = {name: _for_compiler(value) for name, value in given.items()}
    try:
        with _compiling_for(request.arch_of(settings) or DEFAULT_ARCH), _users_code("Triton"):
            compiled = function.run(grid=None, warmup=True, **types, **keywords)
        kernel = load(compiled).kernel()
    except WarpcountError as error:
        hint = " Triton needs each buffer's type: give 'f32[1024]' for _, or a tensor on the meta device for None."
        return Version(file, shown, error=f"{error}{hint * any(value is None for value in given.values())}")

    def launch() -> Launch:
        given, keywords = call()
        named = {**given, **keywords}
        return request.launch({**settings, **named}, [named[name] for name in function.arg_names])

    return Version(file, shown, kernel, launch)


class _Pointer:
    """What Triton asks of a tensor. A device buffer is always aligned."""

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype

    def data_ptr(self) -> int:
        return 0


def _for_compiler(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _Pointer(type_name(value.dtype))
    return value.item() if isinstance(value, np.generic) else value


class _Driver:
    """What Triton asks of its driver in order to compile."""

    def __init__(self, arch: str) -> None:
        self._arch = arch

    def get_current_device(self) -> str:
        """Triton keeps its kernels by this, and a real GPU's must stay apart."""
        return f"warpcount {self._arch}"

    def get_current_stream(self, device: str) -> int:
        return 0

    def get_current_target(self) -> Any:
        return importlib.import_module("triton.backends.compiler").GPUTarget("cuda", archs.number(self._arch), 32)


@contextlib.contextmanager
def _compiling_for(arch: str) -> Iterator[None]:
    drivers = importlib.import_module("triton.runtime").driver
    before = dict(vars(drivers))  # asking for the active one would look for a GPU
    drivers.set_active(_Driver(arch))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        vars(drivers).update(before)


@contextlib.contextmanager
def _users_code(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{what} failed with {_summary(error)}") from error


def _summary(error: BaseException) -> str:
    """Triton's messages quote the source, and end with the cause."""
    while error.__cause__:
        error = error.__cause__
    lines: Sequence[str] = [line.strip() for line in str(error).splitlines() if line.strip(" ^")]
    return f"{type(error).__name__}{': ' + lines[-1].rstrip('.') if lines else ''}."
