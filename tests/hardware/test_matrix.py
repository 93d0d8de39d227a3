"""Other generations' tensor instructions must give what the same PTX gave on the H100."""

import numpy as np
import pytest
from engine.random_kernels import listing

import warpcount
from recorder import mmagen
from recorder.recordings import read_suite

CASES = {case["name"]: case for case in read_suite("matrix")}


@pytest.mark.parametrize(
    ("arch", "names", "mnemonic"),
    [
        ("sm_75", ("mma_m8n8k4_row_col_f32", "mma_m8n8k4_col_row_f16"), "HMMA.884"),
        ("sm_75", ("mma_m8n8k32",), "IMMA.8832"),
        ("sm_75", ("mma_m8n8k128",), "BMMA.88128.XOR"),
        ("sm_89", ("mma_m16n8k16_row_col_f32_e5m2",), "QMMA"),
        ("sm_120", ("mma_m16n8k256",), "MOVM.U4TO8"),
    ],
)
def test_same_product_on_another_architecture(arch, names, mnemonic, tmp_path):
    ops = [op for op in mmagen.OPS if op.name.startswith(names)]
    assert len(ops) == len(names)
    source = tmp_path / "matrix.ptx"
    source.write_text(mmagen.ptx(ops, arch))
    module = warpcount.load(source, arch=arch)
    for op in ops:
        args = CASES[op.name].arguments()
        result = module.kernel(op.name).run(1, mmagen.THREADS, args)
        np.testing.assert_array_equal(args[1], CASES[op.name].results()[1])
        assert any(mnemonic in row.text for row in result.instructions if row.inst_executed)


@pytest.mark.parametrize(
    ("row", "column", "is_doubtful"), [(3, 5, True), (11, 5, False), (4, 5, False), (4, 2, True), (11, 2, True)]
)
def test_doubt_reaches_only_the_sums_of_its_row_and_column(row, column, is_doubtful, tmp_path):
    """A clock is in row 3 of A and column 2 of B, and the warp branches on one sum."""
    lines = [
        "S2R R0, SR_LANEID",
        "CS2R R2, SR_CLOCKLO",
        *(f"MOV R{register}, RZ" for register in range(4, 10)),
        f"ISETP.EQ.AND P0, PT, R0, {4 * 3 + 1:#x}, PT",
        "SEL R6, R2, RZ, P0",
        f"ISETP.EQ.AND P0, PT, R0, {4 * 2 + 3:#x}, PT",
        "SEL R9, R2, RZ, P0",
        "HMMA.16816.F32 R12, R4, R8, RZ",
        f"ISETP.EQ.AND P0, PT, R0, {4 * (row % 8) + column // 2:#x}, PT",
        f"SEL R1, R{12 + 2 * (row // 8) + column % 2}, RZ, P0",
        "ISETP.NE.AND P0, PT, R1, RZ, PT",
        "@P0 EXIT",
        "EXIT",
    ]
    path = tmp_path / "sums.sass"
    path.write_text(listing(lines, "sm_90"))
    result = warpcount.load(path).kernel().count(1, 32, [])
    assert result.certainty == ("schedule-dependent" if is_doubtful else "exact")


def test_the_largest_sum_of_32_products(tmp_path):
    """All of A and B is 1.875, whose aligned products overflow 32 bits together."""
    lines = [
        *(f"MOV R{register}, 0x3f3f3f3f" for register in range(4, 10)),
        "QMMA.16832.F32.E4M3.E4M3 R12, R4, R8, RZ",
        "LDC.64 R2, c[0x0][0x380]",
        "STG.E desc[UR4][R2.64], R12",
        "EXIT",
    ]
    path, total = tmp_path / "product.sass", np.zeros(1, "f4")
    path.write_text(listing(lines, "sm_120"))
    warpcount.load(path).kernel().run(1, 32, [total])
    assert total[0] == 32 * 1.875**2
