"""The issue model of every kernel that was asked for."""

from warpcount.code.arch import UNKNOWN, sass_runs_on
from warpcount.code.library import Library
from warpcount.code.model import KernelCode
from warpcount.code.names import matching
from warpcount.errors import InputError
from warpcount.garbage import uncollected
from warpcount.gpus.devices import Gpu, default_gpu
from warpcount.models.issue.model import model_issue
from warpcount.results.issue import KernelIssue

MOST_KERNELS = 1000
MOST_INSTRUCTIONS = 1_000_000


def model_kernels(
    library: Library, pattern: str | None, gpu: Gpu | None, threads: int | None, shared: int
) -> list[KernelIssue]:
    origin = library.origin
    count = len(matching(library.names, pattern) if pattern else library.names)
    if count > MOST_KERNELS:
        raise InputError(f"{origin} has {count:,} such kernels. Choose at most {MOST_KERNELS:,} with --kernel.")
    instructions = 0

    def model(code: KernelCode) -> KernelIssue:
        nonlocal instructions
        instructions += len(code.instructions)
        if instructions > MOST_INSTRUCTIONS:
            raise InputError(f"{origin} has over {MOST_INSTRUCTIONS:,} instructions. Choose with --kernel or --arch.")
        check_runs_on(code, gpu)
        return model_issue(code, gpu, threads, shared)

    with uncollected():
        return library.map_kernels(model, pattern)


def check_runs_on(code: KernelCode, gpu: Gpu | None) -> None:
    if gpu and code.arch != UNKNOWN and not sass_runs_on(code.arch, gpu.arch) and gpu != default_gpu(code.arch):
        raise InputError(f"{gpu.name} is {gpu.arch} and cannot run {code.arch} code. Leave out --gpu or --arch.")
