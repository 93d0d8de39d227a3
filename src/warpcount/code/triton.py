"""What Triton keeps beside a kernel about its launch. All of its shared memory is dynamic, so no cubin has that."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from warpcount.code.damage import Damaged
from warpcount.code.model import LaunchNeeds

_MOST_BYTES = 1 << 20
_SCRATCH_SIZES = ("global_scratch_size", "profile_scratch_size")
"""In the order of their pointers. Older releases have one of them, or neither."""


def needs_beside(path: Path) -> LaunchNeeds | None:
    """From the `.json` of the same name, if it is Triton's."""
    beside = path.with_suffix(".json")
    try:
        if not beside.is_file() or beside.stat().st_size > _MOST_BYTES:
            return None
        data = beside.read_bytes()
    except OSError:
        return None
    try:
        metadata = json.loads(data)
    except (ValueError, RecursionError):
        if b'"num_warps"' in data:
            raise Damaged(str(beside), "Triton's metadata is not whole JSON") from None
        return None
    return needs_in(metadata, str(beside)) if isinstance(metadata, dict) else None


def needs_in(metadata: Mapping[str, Any], origin: str) -> LaunchNeeds | None:
    if "num_warps" not in metadata or "shared" not in metadata:
        return None
    warps, shared = metadata["num_warps"], metadata["shared"]
    if type(warps) is not int or not 1 <= warps <= 32 or not _is_size(shared):
        raise Damaged(origin, "`num_warps` or `shared` in Triton's metadata is not a possible number")
    scratch = tuple(metadata[key] for key in _SCRATCH_SIZES if metadata.get(key) is not None)
    cluster = metadata.get("cluster_dims") or (metadata.get("num_ctas", 1), 1, 1)
    if not isinstance(cluster, list | tuple) or len(cluster) != 3 or not all(map(_is_size, (*scratch, *cluster))):
        raise Damaged(origin, "the scratch memory or cluster in Triton's metadata is not a possible size")
    (x, y, z), stages = cluster, metadata.get("num_stages")
    is_cooperative = bool(metadata.get("launch_cooperative_grid"))
    return LaunchNeeds(32 * warps, shared, scratch, (x, y, z), is_cooperative, stages if _is_size(stages) else None)


def _is_size(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 30
