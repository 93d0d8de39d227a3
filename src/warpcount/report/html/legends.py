"""What the columns and colours of the pages mean."""

from collections.abc import Iterable, Mapping

from warpcount.report.html.blocks import Block, Legend, Listing, Table

_ADDRESS = {"address": "The instruction's offset in the kernel, in hex."}
_SOURCE = {"with calls": "The line's own figure, and that of the code that was inlined from its calls."}

COUNT = {
    "executed": "How often a warp ran it. The more orange a row, the higher its count. Grey rows never ran.",
    **_SOURCE,
    "lanes": "The threads of a warp that were active, on average.",
    "true": "Those of them whose predicate held.",
    "sectors": "Pieces of 32 bytes of global memory. The figure is coloured if fewer would have held the data.",
    "wavefronts": "Passes through shared memory. The figure is coloured if there were bank conflicts.",
    **_ADDRESS,
}
TIME = {
    "share": "Of all the cycles that warps wait. The more orange a row, the longer they wait to issue it.",
    **_SOURCE,
    "executed": "How often a warp runs it, estimated from a sample of the blocks.",
    "waits for": "Its main stall reason, which is explained above. A wait counts where a result is needed.",
    **_ADDRESS,
}
ISSUE = {
    "instructions": "In one pass through the code, or executed in the launch.",
    "inst_issued1": "Issue slots that hold one instruction.",
    "inst_issued2": "Issue slots that hold a pair.",
    "conflicts": "Instructions that read several registers from one bank.",
    "stalls": "The stall counts, added up.",
    "executed": "How often a warp ran it. The more orange a row, the higher its count.",
    "stall": "The cycles until the warp's next instruction may issue.",
    "yield": "Y asks the scheduler to prefer another warp next.",
    "waits": "The barriers, B0 to B5, that it waits for.",
    "write": "The barrier that it holds until its result is written.",
    "read": "The barrier that it holds until its operands are read.",
    "reuse": "The operands, A to D, that it keeps in the reuse cache for the next instruction.",
    "reads": "The cycles that it needs to read its registers. The figure is coloured if some share a bank.",
    "pipe": "The unit that executes it.",
    **_ADDRESS,
    "pair": "{ and } mark two instructions that issue together.",
}
EXPLAIN = {
    "launch": "Its place in the profiles, counted from 0.",
    "mean of": "The launches that the profiler averaged for this row.",
    "executed": "Warp instructions that completed. A ~ marks a figure that the profile gives only roughly.",
    "issued": "The same, with the instructions that had to be issued again.",
    "instructions": "The old command-line profiler's counter of that name.",
    "branch": "Branches that warps executed.",
    "thread executed": "Instructions counted once for each active thread.",
    "occupancy %": "The share of an SM's warp slots that the kernel could fill.",
    "time ns": "The measured duration, in nanoseconds.",
    "profiler": "What the profiler measured.",
    "threads": "The profiler's count for each active thread.",
    "code": "What warpcount counts from the code.",
    "predicted": "What warpcount's timing model gives.",
    "difference": "How the two differ. Instructions whose counts differ are coloured.",
    "metric": "The name in today's Nsight Compute.",
    "in the file": "The name that the profile itself uses, if that is another.",
}
BASES = [
    ("[documented]", "The finding rests on NVIDIA's manuals."),
    ("[measured]", "The finding rests on recordings of an H100."),
    ("[likely]", "The finding is an explanation that has not been confirmed. One with no mark is arithmetic."),
]
DIFF = {
    "old": "The first build. A red line with - was removed.",
    "new": "The second build. A green line with + was added.",
    "address": "Each side's own offset, in hex. Lines without a mark match, perhaps with other registers.",
}


def legend_for(blocks: Iterable[Block], meanings: Mapping[str, str]) -> Legend:
    """Only for the columns that these blocks have."""
    tables = (
        table for block in blocks for table in ([block.code, block.source] if isinstance(block, Listing) else [block])
    )
    headers = {column.header for table in tables if isinstance(table, Table) for column in table.columns}
    return Legend([(header, meaning) for header, meaning in meanings.items() if header in headers])
