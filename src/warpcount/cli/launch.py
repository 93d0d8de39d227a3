"""From the text of `--grid`, `--block`, `--shared` and `--arg` to a launch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from warpcount.cli.expressions import Variables, evaluate_list, whole
from warpcount.errors import InputError

if TYPE_CHECKING:
    from warpcount.api.kernels import Kernel

Size = tuple[int, int, int]
NO_VARIABLES: Variables = {}


@dataclass(frozen=True)
class Launch:
    grid: Size
    block: Size | None
    """A Triton kernel brings its own."""
    shared: int
    args: list[Any]
    symbols: dict[str, Any]
    cluster: Size | None = None


@dataclass(frozen=True)
class LaunchOptions:
    """As the user typed them. Every number may be an expression over a sweep's variables."""

    grid: str | None
    block: str | None
    shared: str | None
    arguments: tuple[str, ...]
    symbols: tuple[str, ...] = ()
    cluster: str | None = None

    def resolve(self, variables: Variables = NO_VARIABLES) -> Launch:
        grid, block = self.grid_size(variables), self.block_size(variables)
        if grid is None:
            raise InputError("A launch needs both --grid and --block, such as `--grid 4 --block 256`.")
        shared = self.shared_bytes(variables) or 0
        return Launch(
            grid, block, shared, self.values(variables), self.symbol_values(variables), self.cluster_size(variables)
        )

    def grid_size(self, variables: Variables = NO_VARIABLES) -> Size | None:
        return None if self.grid is None else dimensions("--grid", self.grid, variables)

    def block_size(self, variables: Variables = NO_VARIABLES) -> Size | None:
        return None if self.block is None else dimensions("--block", self.block, variables)

    def cluster_size(self, variables: Variables = NO_VARIABLES) -> Size | None:
        return None if self.cluster is None else dimensions("--cluster", self.cluster, variables)

    def shared_bytes(self, variables: Variables = NO_VARIABLES) -> int | None:
        return whole(f"--shared {self.shared}", self.shared, variables, least=0) if self.shared else None

    def values(self, variables: Variables = NO_VARIABLES) -> list[Any]:
        if not self.arguments:
            return []
        from warpcount.cli.arguments import parse_argument  # NumPy is slow to import

        return [parse_argument(text, variables, seed=index) for index, text in enumerate(self.arguments)]

    def symbol_values(self, variables: Variables) -> dict[str, Any]:
        if not self.symbols:
            return {}
        from warpcount.cli.arguments import parse_argument

        values = {}
        for seed, text in enumerate(self.symbols, len(self.arguments)):
            name, equals, value = text.partition("=")
            if not equals or not name.strip():
                raise InputError(
                    f"--symbol {text}: give a variable and its value, such as rounds=7 or 'table=i32[4]=3'."
                )
            values[name.strip()] = parse_argument(value, variables, f"--symbol {text}", seed)
        return values


def chosen_kernel(file: str, name: str | None, arch: str | None, gpu: str | None, flags: Sequence[str]) -> "Kernel":
    from warpcount.commands import launches  # help, completion and mistakes need not wait for the engine

    return launches.chosen_kernel(file, name, arch, gpu, flags)


def dimensions(option: str, text: str, variables: Variables = NO_VARIABLES) -> Size:
    """`256`, `16,16`, `16x16` or `ceil(n/16),4`."""
    where = f"{option} {text}"
    with_commas = re.sub(r"(?<=[\d)])(?<!\b0)\s*[xX]\s*(?=[\w(])", ",", text)
    sizes = evaluate_list(where, with_commas, variables, least=1)
    if len(sizes) > 3:
        raise InputError(f"{where}: give one, two or three sizes.")
    x, y, z, *_ = *sizes, 1, 1
    return x, y, z


def traced_warp(text: str) -> tuple[list[int], int]:
    """`5`, `5:3` or `2,1:3`: a block, and a warp that is 0 if it is left out."""
    where, (block, colon, warp) = f"--trace {text}", text.partition(":")
    return evaluate_list(where, block, NO_VARIABLES, least=0), whole(where, warp, NO_VARIABLES, least=0) if colon else 0
