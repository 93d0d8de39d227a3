import pytest
from readers.inputs import counts, sample, sizes

from warpcount.code.damage import Damaged

INCREMENT = sample("increment.ptx").read_text()

TANGLED = """
.version 8.0
.target sm_90
.file 1 "a//b.entry.cu"
.extern .func (.param .b32 result) vprintf (.param .b64 format);
.global .u32 table[2] = {1, 2};
.visible .entry tangled(.param .u64 p) .maxntid 128, 1, 1
{
    .reg .b32 %r<9>; .shared .align 4 .b8 tile[256];
    .loc 1 3 0
    mov.u32 %r1, 1; add.s32 %r2, %r1, 1;  // two on a line; not three
    /* mul.lo.s32 %r1, %r1, %r1;
       } */
    { .reg .pred q; setp.eq.u32 q, %r1, 0; @!q bra DONE; }
    ld.shared::cta.v2.u32 {%r3, %r4}, [tile];
    call.uni (result),
        vprintf,
        (format);
    targets: .branchtargets DONE, DONE;
    .pragma "nounroll";
DONE: ret;
}
"""

FIRST_VERSION = """
    .version 1.0
    .target sm_10, map_f64_to_f32
    .entry early
    {
    .reg .u16 $rh<3>;
    .param .u32 __cudaparm_early_a;
    .loc 12 4 0
$LBB1_early:
    cvt.u32.u16 $r1, %tid.x;  // id:8
    @$p1 bra $Lt_0_3;
$Lt_0_3:
    exit;
$LDWend_early:
    } // early
"""


def test_statements_are_counted_and_not_lines():
    (size,) = sizes(TANGLED)
    assert size.opcodes == dict.fromkeys(["add", "bra", "call", "ld", "mov", "ret", "setp"], 1)
    assert (size.name, size.level, size.shared) == ("tangled", "ptx", 256)


def test_the_first_version():
    (size,) = sizes(FIRST_VERSION)
    assert (size.name, size.arch, size.opcodes) == ("early", "sm_10", {"bra": 1, "cvt": 1, "exit": 1})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + INCREMENT.replace("\n", "\r\n"),
        f"My .entry is below; why?\n{INCREMENT}\nThanks. Any idea?",
        INCREMENT.replace(";\n\t", "; "),
        f"\nFatbin ptx code:\n================\narch = sm_86\n\n{INCREMENT}",
    ],
    ids=["windows", "chatter", "joined", "cuobjdump"],
)
def test_the_way_it_was_saved_changes_nothing(text):
    assert counts(text) == [(12, 0, 12)]


def test_a_fragment():
    (size,) = sizes(
        "is this three instructions?\n  ld.global.u32 %r3, [%rd4];\n  add.s32 %r4, %r3, 1;\nI think so; no?"
    )
    assert (size.kind, size.opcodes) == ("fragment", {"add": 1, "ld": 1})


@pytest.mark.parametrize(
    "text",
    [
        INCREMENT[:600],
        INCREMENT[:260],
        INCREMENT[:600] + INCREMENT,
        INCREMENT + "\t// .globl\t_Z4next",
        INCREMENT + ".global .u32 table[2] = {1,",
        INCREMENT.replace("ret;", "ret"),
    ],
    ids=range(6),
)
def test_damage_is_called_damage(text):
    with pytest.raises(Damaged):
        sizes(text)


def test_a_named_target_puts_sass_beside_it():
    assert [(size.level, size.instructions) for size in sizes(INCREMENT, "sm_86")] == [("sass", 11), ("ptx", 12)]


def test_a_long_table_counts_towards_the_data_of_the_kernel_that_names_it():
    def digests(numbers, separator=", "):
        text = TANGLED.replace("[2] = {1, 2}", f"[] = {{{separator.join(map(str, numbers))}}}")
        (size,) = sizes(text.replace("mov.u32 %r1, 1;", "mov.u32 %r1, table;"))
        return size.digests

    table = list(range(1000))
    changed = digests([*table[:500], 999, *table[501:]])
    assert digests(table) == digests(table, ",\n")
    assert digests(table)["text"] == changed["text"] and digests(table)["data"] != changed["data"]
