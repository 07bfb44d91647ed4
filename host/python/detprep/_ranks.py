"""Which of a run's processes this one is."""

from __future__ import annotations

import multiprocessing
import os
import re
import sys
from typing import Any, NamedTuple

# Where nothing says how many ranks share a machine: as many as it may have GPUs.
MOST_LOCAL_RANKS = 8


class Share(NamedTuple):
    rank: int = 0
    world_size: int = 1
    local_ranks: int | None = None
    doubt: str | None = None
    """Why this may be wrong."""


class UnknownRankError(ValueError):
    """There are several processes, and nothing says yet which one this is."""


def find_share(rank: int | None, world_size: int | None) -> Share:
    """The share that the arguments give, or else `torch.distributed`, or else the launcher."""
    if world_size is not None and (rank is not None or world_size <= 1):
        return Share(rank or 0, world_size, _number("LOCAL_WORLD_SIZE") or None)
    found_rank, found_size, doubt = _from_torch() or _from_launcher()
    if world_size not in (None, found_size):
        found_rank, doubt = _number("RANK"), None
    rank = found_rank if rank is None else rank
    world_size = found_size if world_size is None else world_size
    if rank is None and world_size > 1:
        raise UnknownRankError(f"the world size is {world_size}, so pass `rank=` or set $RANK")
    if world_size == 1 and rank is None and _number("LOCAL_RANK"):
        message = "$LOCAL_RANK is set and $WORLD_SIZE is not, so pass `rank=` and `world_size=`"
        raise UnknownRankError(message)
    return Share(rank or 0, world_size, _local_ranks(world_size), doubt)


def own_cores() -> int | None:
    """The cores that Slurm has set aside for this process alone."""
    is_alone = "LOCAL_WORLD_SIZE" not in os.environ and (_number("SLURM_NTASKS") or 1) > 1
    return _number("SLURM_CPUS_PER_TASK") if is_alone else None


Found = tuple[int | None, int, str | None]


def torch_distributed() -> Any:
    """That module, if the program has initialised it."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def _from_torch() -> Found | None:
    distributed = torch_distributed()
    return (distributed.get_rank(), distributed.get_world_size(), None) if distributed else None


def _from_launcher() -> Found:
    world_size, tasks = _number("WORLD_SIZE"), _number("SLURM_NTASKS") or 1
    if world_size == 1:
        return 0, 1, None
    if world_size:
        ranks = [_number("RANK"), _number("SLURM_PROCID") if tasks == world_size else None]
        # Lightning sets only the rank on the machine, which on the first one is the whole rank.
        ranks.append(None if _number("NODE_RANK") else _number("LOCAL_RANK"))
        return next((rank for rank in ranks if rank is not None), None), world_size, None
    if tasks > 1:
        # The script of `sbatch` sees the job's tasks too, but is none of them.
        is_script = "SLURM_JOB_ID" in os.environ and _number("SLURM_STEP_ID") is None
        if _number("SLURM_PROCID") or (_number("SLURM_PROCID") == 0 and not is_script):
            return _number("SLURM_PROCID"), tasks, None
        return 0, 1, f"Slurm has {tasks} tasks, but `srun` did not start this process"
    if "LOCAL_RANK" in os.environ or multiprocessing.parent_process() is not None:
        return None, 1, "another process started this one, and nothing gives its rank"
    return None, 1, None


def _local_ranks(world_size: int) -> int:
    # Slurm writes `4(x2),3` for three machines.
    tasks = re.match(r"\d+", os.environ.get("SLURM_TASKS_PER_NODE", ""))
    machines = _number("SLURM_NNODES") or 1
    guess = int(tasks[0]) if tasks else min(-(-world_size // machines), MOST_LOCAL_RANKS)
    return _number("LOCAL_WORLD_SIZE") or max(min(guess, world_size), 1)


def _number(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    # Trainers write -1 where they run alone.
    if text and (text, name) != ("-1", "LOCAL_RANK") and not text.isdecimal():
        raise ValueError(f"${name} is {text!r}, not a whole number")
    return int(text) if text.isdecimal() else None
