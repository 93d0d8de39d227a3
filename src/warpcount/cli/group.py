"""The subcommands, and their errors. Each is the `command` of the module of its name, imported when it runs."""

import atexit
import contextlib
import gc
import importlib
import os
import signal
import sys

import click
from click.shell_completion import CompletionItem

from warpcount.cli.flags import gather_compiler_flags
from warpcount.cli.streams import discard, prepare_streams, settle
from warpcount.errors import KernelFault, WarpcountError
from warpcount.report.text import printable

COMMANDS = {
    "static": "Count the instructions in each kernel's code.",
    "count": "Count the instructions that one launch executes.",
    "time": "Predict one launch's time, and show what limits it.",
    "compare": "Compare versions of a kernel in one table, best first.",
    "run": "Run a CUDA program on the CPU and count every launch.",
    "check": "Find races, stray accesses, reads of unwritten memory and leaks.",
    "issue": "Show dual issue, register-bank conflicts, stalls and occupancy.",
    "explain": "Explain a profiler's numbers.",
    "diff": "Compare two builds or two saved results.",
    "cmake": "Find the CMake helper, or give CMake the nvcc extra as its compiler.",
    "schema": "Print the JSON Schema of the results.",
    "doctor": "Show the tools and caches found, and how to get what is missing.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"There is no command {cmd_name!r}. The commands are {', '.join(COMMANDS)}.")
        command: click.Command = importlib.import_module(f"warpcount.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and any(parameter.name == "nvcc" for parameter in command.params):
            rest = gather_compiler_flags(rest, command)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="warpcount", message="warpcount %(version)s")
def group() -> None:
    """Count a CUDA kernel's instructions as the GPU's counter does, with no GPU.

    \b
    Example:
      warpcount count increment.cu --arch sm_86 --grid 1 --block 1024 --arg 'i32[1024]' --arg 1024
    """


def run_command() -> int:
    """The exit status."""
    # Searching imports and rows for cycles, again and again and at exit, is a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # NumPy's unused BLAS would take a thread and its buffers for each core. `run` passes on os.environ, without this.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    try:
        prepare_streams()
        status = _run(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
        return status
    except click.exceptions.NoArgsIsHelpError as error:
        _complain(error.format_message())
        return error.exit_code
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        return _fail(" ".join(error.format_message().split()) + hint)
    except click.ClickException as error:
        return _fail(error.format_message())
    except KernelFault as fault:
        for line in fault.output.splitlines():
            _complain(line)
        return _fail(str(fault), fault.exit_status)
    except WarpcountError as error:
        return _fail(str(error), error.exit_status)
    except click.Abort:
        return 128 + signal.SIGINT
    except KeyboardInterrupt:
        discard(sys.stdout)  # its reader may have stalled
        raise
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except UnicodeEncodeError as error:
        return _fail(f"Cannot write {error.object[max(error.start - 30, 0) : error.end + 30]!a} as {error.encoding}.")
    except MemoryError:
        return _fail("There is not enough memory for this input.")
    finally:
        settle(sys.stdout)
        settle(sys.stderr)


def _run(arguments: list[str]) -> int:
    if "_WARPCOUNT_COMPLETE" in os.environ:
        group.main(arguments, "warpcount")
    # Not `group.main`, which would end a closed pipe with status 1, the status of an exceeded budget.
    try:
        with group.make_context("warpcount", arguments) as context:
            group.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    return 0


def _fail(message: str, status: int = 2) -> int:
    _complain(f"warpcount: {message}")
    return status


def _complain(text: str) -> None:
    with contextlib.suppress(OSError):  # the status still tells
        click.echo("\n".join(map(printable, text.rstrip().split("\n"))), err=True)
