"""Run a whole program: `run_program(["vec_add.cu"], ["1", "1024"])`."""

import itertools
import shutil
import signal
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from warpcount.certainty import programs
from warpcount.code import arch as archs
from warpcount.code.sources import SourceTree
from warpcount.errors import InputError
from warpcount.gpus.architectures import OLDEST_EXECUTED
from warpcount.gpus.devices import Gpu, default_gpu, gpu_named
from warpcount.gpus.timing import expected_error
from warpcount.host import sources
from warpcount.host.choice import Choice
from warpcount.host.counting import Counting
from warpcount.host.executable import check_program, has_device_code, why_not_followed
from warpcount.host.ledger import Ledger
from warpcount.host.transport.tree import ProcessTree, started
from warpcount.native.layout.channel import LogKind
from warpcount.results.launch import Doubt, LaunchResult
from warpcount.results.program import ProgramResult
from warpcount.results.progress import Progress
from warpcount.toolchain.compiler import DEFAULT_ARCH
from warpcount.toolchain.processes import scratch_folder


def run_program(
    files: Sequence[str],
    arguments: Sequence[str] = (),
    *,
    arch: str | None = None,
    gpu: str | None = None,
    flags: Sequence[str] = (),
    choice: Choice | None = None,
    counting: Counting | None = None,
    stdout: int | None = None,
    on_launch: Callable[[LaunchResult], None] | None = None,
    progress: Progress | None = None,
) -> ProgramResult:
    """`files` are sources, or one executable. The program keeps this process's streams, unless `stdout` names another.

    What is wrong before it starts is an InputError. However it ends after that, the result has its launches so far.
    `on_launch` sees each chosen launch whole, which the result of a long run does not.
    """
    device = _named_device(arch, gpu)
    name, tree, progress = files[0], None, progress or Progress()
    with scratch_folder() as scratch:
        if are_sources(files):
            target = arch or (device.arch if device else DEFAULT_ARCH)
            progress.begin("building", name)
            path, read = sources.build_program([Path(file) for file in files], target, flags, scratch)
            progress.end()
            tree = SourceTree(files)
            tree.add_build(read)
            device = device or (None if sources.names_target(flags) else default_gpu(target))
            invoked_as = f"./{Path(name).stem}"
        else:
            path, invoked_as = _find_executable(files, flags), name
        check_program(path, name)
        ledger = Ledger(choice or Choice(), on_launch, progress)
        with started(path, [invoked_as, *arguments], stdout) as processes:
            from warpcount.host.server import Server  # the engine is imported while the program starts

            server = Server(name, device, processes, ledger, counting or Counting(), tree)
            server.on_first_call = lambda: shutil.rmtree(scratch)  # so that nothing is left if warpcount is killed
            server.serve()
            status, stopped = _ending(processes, server.refusal)
            missed = _missed(processes)
            doubts = missed if counting and counting.findings else [*server.doubts, *missed]
            if not server.processes and not stopped:
                status, stopped = _why_untouched(name, processes, status)
                stopped = " ".join([stopped, *(doubt.reason for doubt in doubts)])

    device = server.gpu or default_gpu(DEFAULT_ARCH)
    counted = ledger.chosen.result((name, *arguments), ledger.processes, device, doubts)
    if counting and counting.advises and counted.launches:
        kernels = counted.kernels
        counted = replace(
            counted, advice=ledger.adviser.advice(device, kernels), advice_gap=ledger.adviser.gaps(kernels)
        )
    return replace(
        counted,
        exit_status=status,
        stopped=stopped,
        launched=ledger.launched,
        refused_launches=ledger.refused,
        notes=(*ledger.notes(), *counted.notes),
        expected_error=expected_error(device) if counting and counting.predicts_time else None,
    )


def program_and_arguments(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The program is the sources at the start, or else the first word."""
    if not words:
        raise InputError("There is nothing to run. Give source files or an executable.")
    files = list(itertools.takewhile(lambda word: are_sources([word]), words)) or [words[0]]
    return files, list(words[len(files) :])


def are_sources(files: Sequence[str]) -> bool:
    return all(Path(file).suffix in sources.SUFFIXES for file in files)


def _ending(tree: ProcessTree, refusal: str) -> tuple[int, str]:
    status = tree.root.wait()
    if tree.interruption:
        return 128 + tree.interruption, f"The program was interrupted by {tree.interruption.name}."
    if refusal:
        return InputError.exit_status, refusal
    if status >= 0:
        return status, ""
    hint = " The host cannot touch memory from cudaMalloc, here or on a GPU." if -status == signal.SIGSEGV else ""
    return 128 - status, f"The program was ended by signal {-status} ({signal.strsignal(-status)}).{hint}"


def _missed(tree: ProcessTree) -> list[Doubt]:
    """The processes whose launches could not be seen."""
    doubts = list(map(programs.outlived, sorted(set(tree.left_behind))))
    for kind, folder, name in tree.logged():
        path = folder / name if "/" in name else Path(shutil.which(name) or folder)
        if kind == LogKind.STARTED_PROGRAM and (why := why_not_followed(path)) and has_device_code(path):
            doubts.append(programs.not_followed(path.name, why))
    return list(dict.fromkeys(doubts))


def _why_untouched(name: str, tree: ProcessTree, status: int) -> tuple[int, str]:
    """A program with kernels may have had nothing to do. One without is most likely a mistake."""
    logged = tree.logged()
    if any(record.kind == LogKind.LOADED_DEVICE_CODE for record in logged):
        why = f"it ended with status {status} before" if status else "it never came to"
        return status, f"{name} loaded CUDA kernels, but {why} its first CUDA call, so there is nothing to count."
    who = f"Neither {name} nor any program that it started called" if logged else f"{name} never called"
    mend = (
        f"It ended with status {status}."
        if status
        else "Check that it is a build for CUDA, and is told to use the GPU."
    )
    return status or InputError.exit_status, f"{who} CUDA, so there is nothing to count. {mend}"


def _named_device(arch: str | None, gpu: str | None) -> Gpu | None:
    device = gpu_named(gpu) if gpu else default_gpu(arch) if arch else None
    if device and not device.architecture.is_executed:
        raise InputError(f"Code for {device.arch} is not executed. Choose {OLDEST_EXECUTED.name} or later.")
    if device and arch and not archs.sass_runs_on(arch, device.arch):
        raise InputError(f"Code for {arch} does not run on {device.name}, which is {device.arch}. Leave out --arch.")
    return device


def _find_executable(files: Sequence[str], flags: Sequence[str]) -> Path:
    if len(files) > 1:
        odd = next(file for file in files if not are_sources([file]))
        raise InputError(f"{odd} is not a source file. Give sources or one executable, and its arguments after `--`.")
    path = Path(files[0])
    if not path.exists():
        path = Path(shutil.which(files[0]) or path)
    if not path.is_file():
        problem = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError(f"{files[0]} {problem}. Give .cu files or an executable.")
    if flags:
        raise InputError(f"{files[0]} is built already, so {flags[0]} cannot apply. Its arguments go after `--`.")
    return path
