"""Count a CUDA kernel's instructions as the GPU's counter does, with no GPU."""

from warpcount.errors import InputError, KernelFault, WarpcountError

TYPE_CHECKING = False  # importing `typing` takes a while, in which the command could not yet catch Ctrl-C
if TYPE_CHECKING:
    from typing import Any

    from warpcount.api.kernels import Kernel, Module, load
    from warpcount.api.profiles import Profile, profile
    from warpcount.api.tensor_maps import TensorMap
    from warpcount.commands.check import check
    from warpcount.commands.diff import diff
    from warpcount.commands.explain import explain
    from warpcount.commands.issue import issue
    from warpcount.commands.launches import count, time
    from warpcount.commands.run import run
    from warpcount.commands.static import static
    from warpcount.comparison.comparing import compare
    from warpcount.results.check import CheckResult
    from warpcount.results.comparison import CompareResult
    from warpcount.results.documents import read_result
    from warpcount.results.launch import LaunchResult
    from warpcount.results.schema import schema
    from warpcount.results.timing import TimeResult

__all__ = [
    "CheckResult",
    "CompareResult",
    "InputError",
    "Kernel",
    "KernelFault",
    "LaunchResult",
    "Module",
    "Profile",
    "TensorMap",
    "TimeResult",
    "WarpcountError",
    "check",
    "compare",
    "count",
    "diff",
    "explain",
    "issue",
    "load",
    "profile",
    "read_result",
    "run",
    "schema",
    "static",
    "time",
]

# Imported on first use, so that a command that runs no kernel does not pay for LLVM.
_HOMES = {
    "Kernel": "api.kernels",
    "Module": "api.kernels",
    "load": "api.kernels",
    "Profile": "api.profiles",
    "profile": "api.profiles",
    "TensorMap": "api.tensor_maps",
    "count": "commands.launches",
    "time": "commands.launches",
    "static": "commands.static",
    "run": "commands.run",
    "issue": "commands.issue",
    "explain": "commands.explain",
    "diff": "commands.diff",
    "check": "commands.check",
    "compare": "comparison.comparing",
    "CompareResult": "results.comparison",
    "read_result": "results.documents",
    "schema": "results.schema",
    "CheckResult": "results.check",
    "LaunchResult": "results.launch",
    "TimeResult": "results.timing",
}


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
