"""The page of static counts: a treemap of the code, every kernel, and a look into the largest."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from warpcount.report.html.blocks import Heading, Page, Table, Tile, Treemap
from warpcount.report.html.kernels import Entry, kernel_menu
from warpcount.report.terminal import static
from warpcount.report.text import kernel_key, number, printable
from warpcount.results.names import family_name
from warpcount.results.static import KernelSize, Share, StaticResult
from warpcount.results.words import plural

MOST_CHOICES = 100


def fill(result: StaticResult, page: Page) -> None:
    static.show(page, result, everything=True)
    kernels = [kernel for kernel in result.kernels if kernel.level == "sass"] or list(result.kernels)
    kernels = sorted((kernel for kernel in kernels if kernel.total is not None), key=lambda kernel: -_size(kernel))
    if not any(kernel.opcodes for kernel in kernels):
        return
    first_table = next(index for index, block in enumerate(page.blocks) if isinstance(block, Table))
    page.blocks[first_table:first_table] = [Treemap(_library_tile(kernels)), Heading("All kernels")]
    chosen = [kernel for rank, kernel in enumerate(kernels) if rank < MOST_CHOICES or kernel.breakdowns]
    if len(kernels) > 1 or kernels[0].breakdowns:
        page.heading("Inside each kernel" if len(chosen) == len(kernels) else "Inside the largest kernels")
        page.add(kernel_menu(list(map(_entry, chosen))))


def _size(kernel: KernelSize) -> int:
    return kernel.instructions or 0


def _keys(kernel: KernelSize) -> tuple[int, ...]:
    return static.key_of(kernel), kernel_key(kernel.demangled)


def _entry(kernel: KernelSize) -> Entry:
    opcodes = tuple(Share(opcode, count) for opcode, count in kernel.opcodes.items())
    kernel = replace(kernel, breakdowns={**kernel.breakdowns, "opcode": opcodes}, limit=None)
    inside = Page()
    alone = StaticResult(files=(kernel.file,), kernels=(kernel,))
    static.show(inside, alone, by=list(kernel.breakdowns), everything=True)
    detail = f"{kernel.arch}, {plural(_size(kernel), 'instruction')}"
    traits = kernel.demangled, kernel.file, f"{number(kernel.registers)} registers"
    return Entry(kernel.demangled, detail, _keys(kernel), traits, inside.blocks)


def _library_tile(kernels: Sequence[KernelSize]) -> Tile:
    """Architectures hold families, which hold kernels, which hold their opcodes and source lines."""
    families: dict[str, dict[str, list[Tile]]] = defaultdict(lambda: defaultdict(list))
    for kernel in kernels:
        lines = tuple(map(_share_tile, kernel.breakdowns.get("line", ())))
        opcodes = tuple(Tile(printable(name), count) for name, count in kernel.opcodes.items())
        tile = Tile(printable(kernel.demangled), _size(kernel), opcodes, lines if len(lines) > 1 else (), _keys(kernel))
        families[kernel.arch][family_name(tile.label).rpartition("::")[2]].append(tile)
    architectures = []
    for arch, named in families.items():
        tile = _parent(arch, [_parent(name, tiles) for name, tiles in named.items()])
        architectures.append(
            tile if len(named) > 1 or len(families) == 1 else replace(tile, label=f"{arch} {tile.label}")
        )
    return _parent("All", architectures)


def _share_tile(share: Share) -> Tile:
    return Tile(printable(f"{share.label}  {share.text}"), share.instructions, tuple(map(_share_tile, share.parts)))


def _parent(label: str, children: list[Tile]) -> Tile:
    if len(children) == 1:
        return children[0]
    return Tile(label, sum(child.size for child in children), tuple(children))
