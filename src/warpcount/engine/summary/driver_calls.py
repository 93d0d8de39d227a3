"""What the driver's functions would add to a GPU's count, scaled from recordings of sm_90 with CUDA 13.0."""

from collections.abc import Mapping, Sequence

from warpcount.results.launch import DriverCalls, Row, sum_of_calls

_LAUNCH = "cudaLaunchDevice"
_RECORDED = {
    "printf": (7300, 15),
    **dict.fromkeys(("malloc", "cudaMalloc"), (500, 230)),
    **dict.fromkeys(("free", "cudaFree"), (530, 17)),
    _LAUNCH: (1400, 400),
    **dict.fromkeys(("cudaMemsetAsync", "cudaMemcpyAsync"), (2500, 680)),
    "cudaStreamCreateWithFlags": (88, 0),
    "cudaStreamDestroy": (52, 0),
    **dict.fromkeys(("cudaEventCreateWithFlags", "cudaEventDestroy"), (128, 17)),
    "cudaEventRecord": (300, 84),
    "cudaGetLastError": (34, 0),
    "cudaPeekAtLastError": (23, 0),
}
"""Warp instructions for each warp that calls, and for each of its threads.

docs/reference/nested.md says how close they come."""


def driver_calls(sites: Mapping[int, str], rows: Sequence[Row]) -> tuple[DriverCalls, ...]:
    """`sites` has the function that each instruction called."""
    found = []
    for site, name in sorted(sites.items()):
        if name.startswith("cudaGetParameterBuffer"):  # the recorded launches include it
            continue
        is_launch = name.startswith(_LAUNCH)
        function = _LAUNCH if is_launch else name.replace("vprintf", "printf").removesuffix("_ptsz")
        warps, threads = rows[site].inst_executed, rows[site].thread_inst_executed
        cost = _RECORDED.get(function)
        estimate = warps * cost[0] + threads * cost[1] if cost else None
        found.append(DriverCalls(function, threads if is_launch else warps, estimate))
    return sum_of_calls(found)
