"""The modules of a library are disassembled side by side."""

import os
import signal
import threading
from functools import partial
from pathlib import Path

import pytest

from warpcount.errors import InputError
from warpcount.toolchain.processes import run_captured, working_ahead


def do_all(jobs):
    with working_ahead(jobs) as wait_for:
        wait_for(len(jobs))


def test_jobs_run_at_once_and_one_that_fails_stops_no_other(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 1})
    meeting, done = threading.Barrier(2, timeout=60), []

    def fail():
        raise InputError("damaged")

    do_all([meeting.wait, meeting.wait, fail, fail, *(partial(done.append, number) for number in range(5))])
    assert sorted(done) == list(range(5)) and not meeting.broken


def test_ctrl_c_ends_their_programs_and_starts_no_more(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0})
    script = f'echo $$ "$TMPDIR" > {tmp_path}/seen; kill -INT {os.getpid()}; exec sleep 600'
    former, later = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        with pytest.raises(KeyboardInterrupt):
            do_all([partial(run_captured, ["sh", "-c", script]), partial(later.append, 1)])
    finally:
        signal.signal(signal.SIGINT, former)
    process, scratch = (tmp_path / "seen").read_text().split()
    assert not later and not Path("/proc", process).exists() and not Path(scratch).exists()
