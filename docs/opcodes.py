"""Writes opcodes.md from the registry: python docs/opcodes.py"""

import sys
from collections import defaultdict
from pathlib import Path

from warpcount.isa.registry import Definition, definitions

PAGE = Path(__file__).parent / "reference/opcodes.md"
REFUSED = "warpcount.isa.opcodes.unmodelled"
INTRODUCTION = """\
# Opcodes

The SASS instructions that warpcount executes, from sm_70 on. `python docs/opcodes.py` writes this page from the code.

Any other opcode, modifier or operand is refused by name and address, never skipped. `count` still answers if no branch
depends on what such an instruction may have changed.

Results are meant to be bit-exact.
[Transcendentals and tensor-core sums](accuracy.md#transcendentals-and-tensor-core-sums) count as exact only on sm_90.
Only sm_90 is checked on hardware. For other architectures, the same sources must give the H100's results.
`python benchmarks/coverage.py LIBRARY` gives the share of a library's instructions and kernels that can be executed.

Modifiers that an opcode needs are written after it. A modifier with a backslash is a regular expression.
"""


def table(family: list[Definition]) -> list[str]:
    """Opcodes that take the same modifiers share a row."""
    modifiers: dict[str, set[str]] = defaultdict(set)
    for definition in family:
        modifiers[".".join([definition.name, *definition.required])].update(definition.optional)
    rows: dict[str, list[str]] = defaultdict(list)
    for mnemonic in sorted(modifiers):
        listed = " ".join(sorted(modifiers[mnemonic])).replace("|", r"\|")
        rows[f"`{listed}`" if listed else ""].append(mnemonic)
    return ["| Opcodes | Modifiers |", "|---|---|", *(f"| {', '.join(row)} | {key} |" for key, row in rows.items())]


def page() -> str:
    families: dict[str, list[Definition]] = defaultdict(list)
    for rivals in definitions().values():
        for definition in rivals:
            families[definition.meaning.__module__].append(definition)
    refused = sorted({definition.name for definition in families.pop(REFUSED)})
    lines = [INTRODUCTION]
    for module in sorted(families):
        summary = (sys.modules[module].__doc__ or "").splitlines()[0]
        lines += [f"## {module.rpartition('.')[2].capitalize()}", "", summary, "", *table(families[module]), ""]
    lines += ["## Known but refused", "", "warpcount knows what these may change, but not to what.", ""]
    return "\n".join([*lines, ", ".join(refused), ""])


if __name__ == "__main__":
    PAGE.write_text(page())
