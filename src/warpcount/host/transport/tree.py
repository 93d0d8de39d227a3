"""The program and all that it starts: their environment, the signals meant for them, and their end."""

import contextlib
import os
import secrets
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from warpcount.errors import InputError
from warpcount.host.transport.channel import ProgramEnded
from warpcount.host.transport.process import Process
from warpcount.native.layout.channel import LogKind
from warpcount.native.library import built_file

GRACE_SECONDS = 2.0
"""How long a process that should end may take to do so."""

_CHANNEL = "WARPCOUNT_CHANNEL"
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_LOOK_AGAIN_MS = 20


class Logged(NamedTuple):
    kind: LogKind
    folder: Path
    text: str


class ProcessTree:
    def __init__(self, root: "subprocess.Popen[bytes]", listener: socket.socket, name: str, log: int) -> None:
        self.root = root
        self.interruption: signal.Signals | None = None
        self.left_behind: list[str] = []
        """The processes that had to be ended because they outlived the program."""
        self._listener, self._mark, self._log = listener, f"{_CHANNEL}={name}\0".encode(), log
        self._connected: dict[int, Process] = {}
        self._poller = select.poll()
        self._poller.register(listener, select.POLLIN)
        self._deadline = threading.Timer(GRACE_SECONDS, self._kill_all)
        self._root_ended, ended = os.pipe()
        self._poller.register(self._root_ended, select.POLLIN)
        threading.Thread(target=self._await_root, args=(ended,), daemon=True).start()

    def callers(self) -> Iterator[Process]:
        """Each process that is new, has a request or has ended, for as long as the program runs.

        What outlives the first process is served until it falls silent.
        """
        while self.root.returncode is None:
            yield from self._callers(None)
        self._poller.unregister(self._root_ended)
        heard = time.monotonic()
        while (self._connected or self._running()) and time.monotonic() < heard + GRACE_SECONDS:
            for process in self._callers(_LOOK_AGAIN_MS):
                yield process
                heard = time.monotonic()
        self.left_behind = list(self._running().values())

    def drop(self, process: Process) -> None:
        self._poller.unregister(process.connection)
        del self._connected[process.connection.fileno()]
        process.close()

    def logged(self) -> list[Logged]:
        fields = iter(os.fsdecode(os.pread(self._log, os.fstat(self._log).st_size, 0)).split("\0"))
        records = dict.fromkeys(zip(fields, fields, fields, strict=False))
        return [Logged(LogKind(ord(kind)), Path(folder), text) for kind, folder, text in records]

    def hurry(self) -> None:
        if self._deadline.ident is None:
            self._deadline.start()

    def interrupt(self, number: int, frame: FrameType | None) -> None:
        if self.interruption is None:
            self.interruption = signal.Signals(number)
            self.root.send_signal(number)
            self.hurry()
        for process in self._connected.values():
            if process.in_kernel:
                process.in_kernel = False
                raise ProgramEnded

    def end(self) -> None:
        self._deadline.cancel()
        self._kill_all()
        self.root.wait()
        for process in list(self._connected.values()):
            self.drop(process)
        os.close(self._root_ended)

    def _await_root(self, ended: int) -> None:
        self.root.wait()
        os.close(ended)

    def _callers(self, timeout: int | None) -> Iterator[Process]:
        """Serving one may end another, whose descriptor a newcomer may then get."""
        ready = [descriptor for descriptor, _ in self._poller.poll(timeout)]
        yield from [self._connected[descriptor] for descriptor in ready if descriptor in self._connected]
        if self._listener.fileno() in ready and (process := self._accept()):
            yield process

    def _accept(self) -> Process | None:
        process = Process(self._listener.accept()[0])
        # Anyone can connect to a socket that is no file. Only the user's own processes can read its name's folder.
        if process.user != os.geteuid() and not self._is_marked(process.pid):
            process.close()
            return None
        self._connected[process.connection.fileno()] = process
        self._poller.register(process.connection, select.POLLIN)
        return process

    def _running(self) -> dict[int, str]:
        """Their names by their numbers. Each carries the channel in its environment, whoever its parent is by now."""
        found = {}
        marked = (pid for pid in map(int, filter(str.isdigit, os.listdir("/proc"))) if self._is_marked(pid))
        for pid in {*marked, *(process.pid for process in list(self._connected.values()))}:
            with contextlib.suppress(OSError):
                found[pid] = Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
        return found

    def _is_marked(self, pid: int) -> bool:
        try:
            return self._mark in Path(f"/proc/{pid}/environ").read_bytes()
        except OSError:
            return False

    def _kill_all(self) -> None:
        self.root.kill()
        killed: set[int] = set()
        while alive := self._running().keys() - killed:  # one may have started another meanwhile
            killed |= alive
            for pid in alive:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)


@contextlib.contextmanager
def started(path: Path, command: Sequence[str], stdout: int | None) -> Iterator[ProcessTree]:
    """The libraries are named through /proc, since the loader's variables cannot hold every path."""
    with contextlib.ExitStack() as stack:
        libraries = os.open(built_file("libwarpcount.so").parent, os.O_RDONLY)
        stack.callback(os.close, libraries)
        log = os.memfd_create("warpcount-log")
        stack.callback(os.close, log)
        folder = f"/proc/{os.getpid()}/fd/{libraries}"
        name = f"{folder} /proc/{os.getpid()}/fd/{log} {secrets.token_hex(8)}"
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(f"\0{name}")
        listener.listen(socket.SOMAXCONN)
        try:
            root = subprocess.Popen(command, executable=path.absolute(), env=_environment(folder, name), stdout=stdout)
        except OSError as error:
            raise InputError(
                f"{command[0]} could not be started: {error.strerror}. Check that it runs by itself."
            ) from error
        tree = ProcessTree(root, listener, name, log)
        stack.callback(tree.end)
        if threading.current_thread() is threading.main_thread():
            for number in _FORWARDED:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, tree.interrupt))
        yield tree


def _environment(folder: str, name: str) -> dict[str, str]:
    added = {
        "LD_PRELOAD": f"{folder}/libwarpcount.so",
        "LD_AUDIT": f"{folder}/libwarpcount-loader.so",
        # With an auditor, the loader sizes thread-local storage before it has seen the program's libraries.
        "GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192",
        "LIBRARY_PATH": folder,  # for -lcuda
    }
    return {
        # PyTorch then prefers its own attention kernels, which can be counted, to cuDNN's. 2.9 has the second name.
        "TORCH_CUDNN_SDPA_DEPRIORITIZED": "1",
        "TORCH_CUDNN_SDPA_PREFERRED": "0",
        **os.environ,
        **{variable: f"{os.environ.get(variable, '')}:{value}".lstrip(":") for variable, value in added.items()},
        _CHANNEL: name,
        "NVTX_INJECTION64_PATH": added["LD_PRELOAD"],
        "TRITON_LIBCUDA_PATH": folder,
        "ASAN_OPTIONS": f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}",
    }
