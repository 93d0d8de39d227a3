"""The Python interface: load a file, pick a kernel, count or run a launch."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from warpcount.api import triton
from warpcount.api.arguments import BoundArguments, KernelArgument
from warpcount.api.profiles import report_launch
from warpcount.api.symbols import doubt_unset_variables, symbols_set
from warpcount.api.tensors import as_buffer
from warpcount.code.library import Library, open_bytes, open_library
from warpcount.code.model import KernelCode, ModuleData
from warpcount.code.sources import SourceTree
from warpcount.code.triton import needs_in
from warpcount.device import launches, modules
from warpcount.device.context import Context
from warpcount.device.errors import CudaError
from warpcount.device.memory import PrivateArena
from warpcount.engine.inputs.launch import Dimensions, Launch
from warpcount.engine.inputs.limits import MAX_STACK, MAX_THREADS
from warpcount.engine.inputs.shapes import Shape, dimensions, whole_number
from warpcount.engine.planning.options import DEFAULT_STACK, Options
from warpcount.errors import InputError
from warpcount.gpus.devices import default_gpu, gpu_named
from warpcount.results.check import CheckResult
from warpcount.results.launch import LaunchResult
from warpcount.results.timing import TimeResult
from warpcount.results.words import extent

T = TypeVar("T")
Varying: TypeAlias = T | Callable[[Mapping[str, Any]], T]
"""A part of a launch, or a function that gives it from the values that are varied."""
Progress = Callable[[int, int, int], None]
Traced = tuple[Shape, int]
Symbols = Mapping[str, KernelArgument]


def load(source: str | os.PathLike[str] | Any, arch: str | None = None, flags: Sequence[str] = ()) -> "Module":
    """Opens CUDA source, PTX, a listing, any binary that holds kernels, or a compiled Triton kernel.

    `arch` is the target for source and PTX (sm_90 by default), and picks from a file that holds several.
    `flags` go to the compiler.
    """
    if isinstance(source, str | os.PathLike):
        return Module(open_library(source, arch, flags))
    if "cubin" not in getattr(source, "asm", ()):
        raise InputError(f"Cannot load a {type(source).__name__}. Give a path, or a kernel that Triton has compiled.")
    metadata = getattr(source, "metadata", None)
    figures = {key: getattr(metadata, key) for key in dir(metadata) if not key.startswith("_")}
    origin = "the Triton kernel"
    library = open_bytes(source.asm["cubin"], arch, origin, needs_in(figures, origin), SourceTree(is_own=True))
    return Module(library, triton.Signature(source))


class Module:
    """The kernels of one file. Their `__device__` variables keep their values from one `run` to the next."""

    def __init__(self, library: Library, signature: triton.Signature | None = None) -> None:
        self.library, self._signature = library, signature
        self._contexts: dict[str, Context] = {}
        self._loaded: dict[tuple[str, ModuleData | None], modules.Module] = {}
        self._kernels: dict[KernelCode, Kernel] = {}
        self._lock = threading.Lock()

    @property
    def names(self) -> list[str]:
        """The kernels' mangled names."""
        return self.library.names

    def kernel(self, name: str | None = None) -> "Kernel":
        """By mangled name, plain name or glob. The name may be left out if there is one kernel."""
        code = self.library.kernel(name)
        return self._kernels.setdefault(code, Kernel(code, self))

    def _load(self, code: KernelCode) -> tuple[Context, modules.Function]:
        """A function here may always have as much dynamic shared memory, and clusters as large, as the GPU allows."""
        if code.arch not in self._contexts:
            self._contexts[code.arch] = Context(default_gpu(code.arch), PrivateArena())
        context = self._contexts[code.arch]
        if (code.arch, code.data) not in self._loaded:
            handle = context.load_module(lambda: code.data or ModuleData())
            self._loaded[code.arch, code.data] = context.modules[handle]
            doubt_unset_variables(context.modules[handle], context.memory)
        function = self._loaded[code.arch, code.data].add_function(code.name, lambda: code)
        function.settings.dynamic_shared = context.gpu.architecture.shared_per_block_optin - (code.shared or 0)
        function.settings.allows_large_clusters = True
        return context, function


class Kernel:
    """Arrays and CPU tensors are buffers, NumPy scalars and bytes go by value, and numbers take the parameter's size.

    `memory` adds sectors and wavefronts to the rows. `budget` is how many warp instructions one block may
    execute before it is called endless, and `stack` the bytes that a thread has for recursion. `gpu` names
    the GPU for the occupancy. `progress(blocks_done, blocks, instructions)` is called a few times a second.
    `trace=(block, warp)` also lists what that warp executed. `symbols` sets variables by name.
    `cluster` is the blocks in a cluster, unless the kernel has `__cluster_dims__`. `grid.sync()` needs `cooperative`.
    With no `block`, a Triton kernel is launched as Triton would launch it.
    """

    def __init__(self, code: KernelCode, module: Module) -> None:
        self._code, self._module = code, module

    @property
    def name(self) -> str:
        return self._code.name

    @property
    def arch(self) -> str:
        return self._code.arch

    def __repr__(self) -> str:
        return f"<Kernel {self.name} for {self.arch}>"

    def count(
        self,
        grid: Shape,
        block: Shape | None = None,
        args: Sequence[KernelArgument] = (),
        shared: int = 0,
        *,
        cluster: Shape | None = None,
        cooperative: bool = False,
        memory: bool = False,
        execute: bool = False,
        sample: int | None = None,
        threads: int | None = None,
        budget: int | None = None,
        stack: int = DEFAULT_STACK,
        gpu: str | None = None,
        progress: Progress | None = None,
        trace: Traced | None = None,
        symbols: Symbols | None = None,
        advice: bool = False,
    ) -> LaunchResult:
        """The counts, with the arrays untouched. An argument may be None if no branch depends on it.

        Only what decides the counts is executed, unless `execute` is set. `sample` estimates from that many blocks.
        `advice` adds what is worth mending, and each line's registers.
        """
        options = Options(None, threads, budget, gpu, progress, stack, execute, keeps_memory=False, sample=sample)
        shape = grid, block, cluster, cooperative
        return self._launch(*shape, args, shared, options, memory, trace, symbols or {}, advice)

    def run(
        self,
        grid: Shape,
        block: Shape | None = None,
        args: Sequence[KernelArgument] = (),
        shared: int = 0,
        *,
        cluster: Shape | None = None,
        cooperative: bool = False,
        memory: bool = False,
        threads: int | None = None,
        budget: int | None = None,
        stack: int = DEFAULT_STACK,
        gpu: str | None = None,
        progress: Progress | None = None,
        trace: Traced | None = None,
        symbols: Symbols | None = None,
    ) -> LaunchResult:
        """The same counts, with every instruction executed and the results in the arrays."""
        options = Options(None, threads, budget, gpu, progress, stack)
        return self._launch(grid, block, cluster, cooperative, args, shared, options, memory, trace, symbols or {})

    def time(
        self,
        grid: Shape,
        block: Shape | None = None,
        args: Sequence[KernelArgument] = (),
        shared: int = 0,
        *,
        cluster: Shape | None = None,
        cooperative: bool = False,
        gpu: str | None = None,
        warm: bool = False,
        what_ifs: bool = True,
        budget: int | None = None,
        stack: int = DEFAULT_STACK,
        symbols: Symbols | None = None,
    ) -> TimeResult:
        """The predicted time, with the arrays untouched. An argument may be None if no branch or address rests on it.

        The caches start cold, as under Nsight Compute, unless they are `warm` from an earlier run of the same launch.
        """
        from warpcount.device import timing  # which counting never needs

        chosen = gpu_named(gpu) if gpu else default_gpu(self.arch)
        options = Options(budget=budget, gpu=chosen.name, stack=stack, execute=False, keeps_memory=False)
        shape = grid, block, cluster, cooperative
        with self._prepared(*shape, args, shared, options, symbols or {}) as (_, launch, options):
            return timing.predict(chosen, self._on_device[1], launch, options, "warm" if warm else "cold", what_ifs)

    def check(
        self,
        grid: Shape,
        block: Shape | None = None,
        args: Sequence[KernelArgument] = (),
        shared: int = 0,
        *,
        cluster: Shape | None = None,
        cooperative: bool = False,
        suppress: Sequence[str] = (),
        budget: int | None = None,
        stack: int = DEFAULT_STACK,
        gpu: str | None = None,
        progress: Progress | None = None,
        symbols: Symbols | None = None,
    ) -> CheckResult:
        """The launch's races, stray accesses and other bugs, with the arrays untouched. They count as written.

        `suppress` accepts known findings, as in `["race:reduce.cu:14"]`. A fault is in the result, and not raised.
        """
        from warpcount.api.checks import check_launch  # which counting never needs

        options = Options(budget=budget, gpu=gpu, progress=progress, stack=stack, keeps_memory=False)
        with self._prepared(grid, block, cluster, cooperative, args, shared, options, symbols or {}) as prepared:
            return check_launch(*self._on_device, *prepared[1:], [suppress] if isinstance(suppress, str) else suppress)

    @property
    def code(self) -> KernelCode:
        return self._code

    def lowered(self, args: Sequence[Any]) -> list[KernelArgument]:
        """With tensors as arrays, and without Triton's constexprs."""
        signature = self._module._signature
        return list(map(as_buffer, signature.lowered(args) if signature else args))

    def isolated(self) -> "Kernel":
        """The same kernel with variables of its own, as they were when it was loaded."""
        return Kernel(self._code, Module(self._module.library, self._module._signature))

    @cached_property
    def _on_device(self) -> tuple[Context, modules.Function]:
        return self._module._load(self._code)

    def _launch(
        self,
        grid: Shape,
        block: Shape | None,
        cluster: Shape | None,
        cooperative: bool,
        args: Sequence[KernelArgument],
        shared: int,
        options: Options,
        memory: bool,
        trace: Traced | None,
        symbols: Symbols,
        advises: bool = False,
    ) -> LaunchResult:
        with self._prepared(grid, block, cluster, cooperative, args, shared, options, symbols) as prepared:
            (bound, launch, options), (context, function) = prepared, self._on_device
            options = options._replace(observer=function.traffic if memory else None)
            if trace is None:
                result = launches.run(context, function, launch, options)
            else:
                result = launches.run_traced(context, function, launch, options, *_traced_warp(trace, launch))
            if advises:
                from warpcount.device.timing import with_advice  # which counting alone never needs

                result = with_advice(
                    gpu_named(options.gpu) if options.gpu else context.gpu, function, launch, options, result
                )
            if options.keeps_memory:
                bound.write_back()
        return report_launch(bound.held_against_signature(result))

    @contextmanager
    def _prepared(
        self,
        grid: Shape,
        block: Shape | None,
        cluster: Shape | None,
        cooperative: bool,
        args: Sequence[KernelArgument],
        shared: int,
        options: Options,
        symbols: Symbols,
    ) -> Iterator[tuple[BoundArguments, Launch, Options]]:
        """The launch has passed the driver's checks, and its arguments are on the device."""
        options = _within_limits(options)._replace(stands_alone=True)
        if gap := self._code.gap:
            raise InputError(f"The paste lacks instructions {gap}, so it cannot be executed. Give the whole listing.")
        needs, grid = self._code.needs, dimensions("grid", grid)
        if block is None:
            if not needs:
                raise InputError("A launch needs a block, such as `--block 256`. Only a Triton kernel brings its own.")
            grid, block = triton.blocks_of(grid, needs.cluster), needs.threads
            cluster = cluster or (needs.cluster if math.prod(needs.cluster) > 1 else None)
            cooperative |= needs.is_cooperative
        shared = shared or (needs.dynamic_shared if needs else 0)
        args = triton.with_scratch(self._code, self.lowered(args), math.prod(grid))
        symbols = {name: as_buffer(value) for name, value in symbols.items()}
        with self._module._lock:
            context, function = self._on_device
            function.load()  # so that code that cannot run is refused first, and variables lie before the arguments
            with (
                symbols_set(function.module, context.memory, symbols, stay=options.keeps_memory),
                BoundArguments(self._code, args, context.memory) as bound,
                ExitStack() as cleanup,
            ):
                shape = dimensions("grid", grid), dimensions("block", block), whole_number("shared", shared)
                launch = Launch(*shape, bound.parameters, bound.places)
                if cluster is not None:
                    launch = launch._replace(cluster=dimensions("cluster", cluster))
                try:
                    launches.check(context, function, launch, cooperative)
                except CudaError as error:
                    raise InputError(error.reason) from None
                if cooperative:
                    launch, options = cleanup.enter_context(launches.cooperatively(context, launch, options))
                yield bound, launch, options


def _within_limits(options: Options) -> Options:
    def checked(what: str, number: Any, least: int, most: float = math.inf) -> int:
        if not least <= (whole := whole_number(what, number)) <= most:
            limits = f"{least} or more" if most == math.inf else f"{least} to {most:,}"
            raise InputError(f"{what} is outside its limits. Give {limits}.")
        return whole

    return options._replace(
        threads=None if options.threads is None else checked("threads", options.threads, 1, MAX_THREADS),
        budget=None if options.budget is None else checked("budget", options.budget, 1),
        sample=None if options.sample is None else checked("sample", options.sample, 1),
        stack=checked("stack", options.stack, 0, MAX_STACK),
    )


def _traced_warp(trace: Traced, launch: Launch) -> tuple[Dimensions, int]:
    """One number counts blocks with x fastest."""
    if not isinstance(trace, Sequence) or len(trace) != 2:
        raise InputError(f"trace is {trace!r}. Give a block and a warp, such as (0, 0) or ((2, 1), 3).")
    given, warp, (width, height, _) = trace[0], whole_number("trace", trace[1]), launch.grid
    x, y, z = dimensions("trace", given, default=0)
    shown = ",".join(map(str, given)) if isinstance(given, Sequence) else given
    if not isinstance(given, Sequence) or len(given) == 1:
        x, y, z = x % width, x // width % height, x // (width * height)
    if not all(0 <= index < size for index, size in zip((x, y, z), launch.grid, strict=True)):
        raise InputError(f"There is no block {shown} to trace in a grid of {extent(launch.grid)}. Count blocks from 0.")
    if not 0 <= warp < launch.warps_per_block:
        raise InputError(f"There is no warp {warp} to trace. Give one from 0 to {launch.warps_per_block - 1}.")
    return (x, y, z), warp
