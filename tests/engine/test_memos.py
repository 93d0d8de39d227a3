"""A later run takes a kernel's plans from disk, and gives what the first run gave."""

from pathlib import Path

import numpy as np
import pytest

import warpcount
from warpcount import storage
from warpcount.dataflow import memos
from warpcount.engine.launch import kernel as loading


@pytest.fixture
def shelf(monkeypatch, tmp_path):
    """An empty one for plans. The other caches stay as they are."""
    monkeypatch.setattr(memos, "_SHELF", str(tmp_path))
    return tmp_path


@pytest.fixture
def analysed(monkeypatch):
    names, analyse = [], loading.Dependences
    monkeypatch.setattr(loading, "Dependences", lambda code, arch: names.append(code.name) or analyse(code, arch))
    return names


def pipeline():
    """The second launch branches on what the first has left in doubt."""
    module, pool = warpcount.load(Path(__file__).with_name("kernels.cu")), np.zeros(64, "i4")
    first = module.kernel("draw_tickets").run(1, 32, [pool, np.zeros(1, "i4"), 1])
    return first, module.kernel("every_nth").run(1, 32, [np.zeros(32, "i4"), pool, 1]), pool.tolist()


def test_a_later_run_analyses_nothing(shelf, analysed):
    first = pipeline()
    assert len(analysed) == 2 and first[1].certainty == "schedule-dependent"
    assert pipeline() == first and len(analysed) == 2


def test_a_damaged_plan_heals(shelf, analysed):
    first = pipeline()
    for plan in shelf.iterdir():
        plan.write_bytes(plan.read_bytes()[:-9])
    assert pipeline() == pipeline() == first and len(analysed) == 4


def test_plans_do_not_outlive_the_code_that_made_them(shelf, analysed, monkeypatch):
    pipeline()
    digest = storage.digest_of_sources
    monkeypatch.setattr(storage, "digest_of_sources", lambda *packages: digest(*packages[1:]))
    pipeline()
    assert len(analysed) == 4


def test_a_kernel_of_the_same_name_has_its_own_plans(shelf, assemble):
    def total(trips):
        loop = ["MOV R0, RZ", "IADD3 R0, R0, 0x1, RZ", f"ISETP.LT.AND P0, PT, R0, {trips:#x}, PT", "@P0 BRA 0x10"]
        return assemble([*loop, "EXIT"]).run(1, 32, []).metrics["smsp__inst_executed.sum"]

    assert [total(2), total(5), total(2)] == [8, 17, 8]
