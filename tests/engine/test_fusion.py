"""A run of ops that is compiled into one function must do just what its ops do."""

from collections import Counter

import numpy as np
import pytest

import warpcount
from recorder.check import check
from recorder.recordings import read_suite, recorded_suites
from warpcount.engine.compile.composition import Stride
from warpcount.engine.compile.jit import Jit, jit
from warpcount.engine.execute.runner import Runner
from warpcount.engine.inputs.memory import lazy_zeros
from warpcount.engine.launch import race_checks
from warpcount.errors import KernelFault

CASES = [case for suite in recorded_suites() if suite not in ("large", "traffic") for case in read_suite(suite)]
needs_permutes = pytest.mark.skipif(jit().width < 8, reason="loads are not fused without AVX2")


@pytest.fixture
def strides(monkeypatch):
    """Fuses every run before it is executed, and counts the loads that were compiled for each stride."""
    advance, fused, found = Runner.advance, Jit.fused, Counter()

    def advance_fused(runner, allowance):
        revision = None
        while revision != runner.program.revision and not runner.worker.proof:
            revision = runner.program.revision
            runner.program.fuse_one(np.full_like(runner.counts, 1 << 40), 1)
        return advance(runner, allowance)

    def count_strides(self, members):
        found.update(member.stride for member in members if member.recipe.coalesced)
        return fused(self, members)

    monkeypatch.setattr(Runner, "advance", advance_fused)
    monkeypatch.setattr(Jit, "fused", count_strides)
    monkeypatch.setattr(race_checks, "FIRST_INSTRUCTIONS", 0)
    return found


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[] if case["name"] == "matmul_tiled" else pytest.mark.thorough) for case in CASES],
    ids=str,
)
def test_recorded_launches(case, strides):
    for _ in range(2):  # the second time, its loads' strides are known
        check(case, "run")


def two_loads(suffix):
    """Thread i loads at its own offset, and again some way further on. It stores all the words of both."""
    return [
        "S2R R0, SR_TID.X",
        "LDC.64 R2, c[0x0][0x218]",
        "IMAD.WIDE R2, R0, 0x8, R2",
        "LDG.E.64 R2, desc[UR4][R2.64]",
        "LDC R6, c[0x0][0x228]",
        "LDC.64 R16, c[0x0][0x220]",
        "IMAD.WIDE R16, R0, 0x20, R16",
        "IADD3 R2, P0, R2, c[0x0][0x210], RZ",
        "IADD3.X R3, R3, c[0x0][0x214], RZ, P0, !PT",
        "BAR.SYNC.DEFER_BLOCKING 0x0",
        f"LDG.E{suffix} R8, desc[UR4][R2.64]",
        "IMAD.WIDE R4, R6, 0x10, R2",
        f"LDG.E{suffix} R12, desc[UR4][R4.64]",
        "STG.E.128 desc[UR4][R16.64], R8",
        "STG.E.128 desc[UR4][R16.64+0x10], R12",
        "EXIT",
    ]


def check_loads(kernel, data, offsets, step, size):
    out = np.zeros((len(offsets), 2, 16), "u1")
    kernel.run(1, len(offsets), [data, offsets.astype("i8"), out, step])
    places = offsets[:, None, None] + np.array([0, 16 * step])[:, None] + np.arange(size)
    np.testing.assert_array_equal(out[:, :, :size], data[places])
    assert not out[:, :, size:].any()


@needs_permutes
@pytest.mark.parametrize(("suffix", "size"), [(".U8", 1), ("", 4), (".128", 16)])
def test_loads_whose_pattern_changes(assemble, strides, suffix, size):
    rng, thread = np.random.default_rng(0), np.arange(128)
    data = rng.integers(0, 256, 4096, "u1")
    for first in (thread // 16, thread):
        kernel = assemble(two_loads(suffix))
        for elements in (first, first, 127 - thread, thread // 3, rng.integers(0, 128, 128)):
            check_loads(kernel, data, elements * size, 7, size)
    assert set(strides) == set(Stride)


@needs_permutes
def test_pointers_carry_into_their_high_words(assemble, strides):
    kernel, data, edge = assemble(two_loads("")), lazy_zeros(2**32 + 4096), 2**32
    data[edge - 2048 : edge + 2048] = np.random.default_rng(0).integers(0, 256, 4096, "u1")
    for start, step in [(-1024, 1), (-1024, 64), (-1024, 43), (-300, 2), (512, -43), (512, -64)]:
        check_loads(kernel, data, edge + start + 4 * np.arange(128), step, 4)


@pytest.mark.parametrize(("last", "step", "words"), [(4080, 1, "offset 4,096"), (510, 1, "misaligned")])
def test_a_bad_load_still_faults(assemble, strides, last, step, words):
    kernel, data, offsets = assemble(two_loads("")), np.zeros(4096, "u1"), 4 * np.arange(128)
    check_loads(kernel, data, offsets, step, 4)
    offsets[-1] = last
    with pytest.raises(KernelFault, match=f"(?i){words}"):
        check_loads(kernel, data, offsets, step, 4)


def test_shared_loads_from_one_address_are_all_checked(tmp_path, strides):
    """Only the second warp's last load can lie outside, and by then the others have left their windows."""
    path = tmp_path / "window.cu"
    path.write_text(
        """__global__ void window(int *out, int shift) {
          extern __shared__ int words[];
          words[threadIdx.x] = threadIdx.x;
          __syncthreads();
          int *own = words + (threadIdx.x / 32 == 1) * shift;
          out[threadIdx.x] = own[0] + 1000 * own[7] + 1000000 * own[124];
        }"""
    )
    kernel, out = warpcount.load(path).kernel(), np.zeros(128, "i4")
    for _ in range(2):
        kernel.run(1, 128, [out, 3], shared=512)
        assert out[::32].tolist() == [124_007_000, 127_010_003, 124_007_000, 124_007_000]
    with pytest.raises(KernelFault, match="shared memory"):
        kernel.run(1, 128, [out, 4], shared=512)


def test_nans_and_the_registers_of_exited_lanes(assemble, strides):
    kernel = assemble(
        [
            "S2R R0, SR_TID.X",
            "LDC.64 R2, c[0x0][0x210]",
            "IMAD.WIDE R2, R0, 0x8, R2",
            "LDG.E R4, desc[UR4][R2.64]",
            "FADD R5, R4, R4",
            "FMUL R6, -R5, R4",
            "LOP3.LUT R7, R5, R6, RZ, 0xc0, !PT",
            "ISETP.LT.AND P0, PT, R0, 0x10, PT",
            "BSSY B0, @after",
            "@P0 BRA @join",
            "IADD3 R8, R0, 0x64, RZ",
            "IADD3 R8, R8, 0x64, RZ",
            "EXIT",
            "join:",
            "BSYNC B0",
            "after:",
            "MOVM.16.MT88 R6, R8",
            "STG.E.64 desc[UR4][R2.64], R6",
            "EXIT",
        ]
    )
    data = np.full((32, 2), 0xFFC12345, "u4")
    kernel.run(1, 32, [data])
    assert data[2].tolist() == [216 | 220 << 16, 0x7FFFFFFF]  # from lanes 16 and 20
