"""Which of a run's processes this one is."""

from __future__ import annotations

import multiprocessing
import os
import re
import sys
from pathlib import Path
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


class Launcher(NamedTuple):
    """The variables in which a launcher tells each process its place."""

    rank: str
    size: str
    local_size: str


# One that may run inside another comes first, as `mpirun` does in a job of Slurm's.
LAUNCHERS = [
    Launcher("RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"),
    Launcher("HOROVOD_RANK", "HOROVOD_SIZE", "HOROVOD_LOCAL_SIZE"),
    Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    Launcher("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
    Launcher("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    Launcher("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE"),
]
# Slurm numbers the steps of a batch script and of `salloc`'s shell from here.
FIRST_SPECIAL_STEP = 0xFFFF_FFF0


class Place(NamedTuple):
    """What one source says of this process."""

    rank: int | None
    size: int
    local_size: int | None = None


def find_share(rank: int | None, world_size: int | None) -> Share:
    """The share that the arguments give, or else `torch.distributed`, or else the launcher."""
    if world_size is not None and (rank is not None or world_size <= 1):
        return Share(rank or 0, world_size, _number("LOCAL_WORLD_SIZE") or None)
    places = _places()
    size = next((place.size for place in places), 1) if world_size is None else world_size
    agreeing = [place for place in places if place.size == size]
    # Lightning sets only the rank on the machine, which on the first one is the whole rank.
    is_first_machine = agreeing and not (_number("NODE_RANK") or _number("GROUP_RANK"))
    ranks = [rank, *(place.rank for place in agreeing)]
    if size > 1:
        ranks += [_number("RANK"), _number("LOCAL_RANK") if is_first_machine else None]
    rank = next((own for own in ranks if own is not None), None)
    if rank is None and size > 1:
        raise UnknownRankError(f"the world size is {size}, so pass `rank=` or set $RANK")
    if rank is None and not places:
        for name in ["LOCAL_RANK", *(launcher.rank for launcher in LAUNCHERS[1:]), "PMIX_RANK"]:
            if _number(name):
                message = f"${name} is set and no world size is, so pass `rank=` and `world_size=`"
                raise UnknownRankError(message)
    local_size = next((place.local_size for place in agreeing if place.local_size), None)
    local_ranks = min(local_size or MOST_LOCAL_RANKS, size)
    return Share(rank or 0, size, local_ranks, None if places else _doubt())


def own_cores() -> int | None:
    """The cores that Slurm has set aside for this process alone."""
    task = _slurm_task()
    is_alone = task and task.size > 1 and "LOCAL_WORLD_SIZE" not in os.environ
    return _number("SLURM_CPUS_PER_TASK") if is_alone else None


def torch_distributed() -> Any:
    """That module, if the program has initialised it."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def _places() -> list[Place]:
    """What each source says, the one that counts most first."""
    places, distributed, task = [], torch_distributed(), _slurm_task()
    if distributed:
        places.append(Place(distributed.get_rank(), distributed.get_world_size()))
    for rank, size, local_size in LAUNCHERS:
        # Slurm sets PMI's variables even for a shell, but only `mpiexec` sets the local size.
        is_of_a_shell = rank == "PMI_RANK" and not task and _is_set("SLURM_PROCID")
        if (count := _number(size)) and not (is_of_a_shell and not _is_set(local_size)):
            places.append(Place(_number(rank) if count > 1 else 0, count, _number(local_size)))
    return [*places, task] if task else places


def _slurm_task() -> Place | None:
    """This process's place among the tasks of an `srun`, if it is one of them.

    A batch script and an interactive shell also see the job's tasks, as number 0.
    """
    rank, tasks = _number("SLURM_PROCID"), _number("SLURM_STEP_NUM_TASKS") or _slurm_tasks()
    step = os.environ.get("SLURM_STEP_ID", "" if _is_set("SLURM_JOB_ID") else "0")
    is_step = step.isdecimal() and int(step) < FIRST_SPECIAL_STEP
    if rank is None or (rank == 0 and (tasks == 1 or not is_step or _is_in_slurm_shell())):
        return None
    # Slurm writes `4(x2),3` for three machines.
    each = os.environ.get("SLURM_STEP_TASKS_PER_NODE") or os.environ.get("SLURM_TASKS_PER_NODE")
    first, machines = re.match(r"\d+", each or ""), _number("SLURM_NNODES")
    return Place(rank, tasks, int(first[0]) if first else machines and -(-tasks // machines))


def _is_in_slurm_shell() -> bool:
    """Whether the task is a shell from `srun --pty`, whose fellow tasks have ended at once."""
    if not _is_set("SLURM_PTY_PORT"):
        return False
    # The tasks of an `srun` that was typed into such a shell inherit that variable.
    task = _number("SLURM_TASK_PID")
    if task == os.getpid():
        return hasattr(sys, "ps1")
    return not Path(f"/proc/{task}/fd/0").is_fifo()


def _slurm_tasks() -> int:
    return _number("SLURM_NTASKS") or 1


def _doubt() -> str | None:
    """Why a process that nothing gives a place may still be one of several."""
    if _slurm_tasks() > 1:
        return f"Slurm has {_slurm_tasks()} tasks, but `srun` did not start this process as one"
    if (
        _is_set("LOCAL_RANK")
        or (_is_set("RANK") and os.environ["RANK"] not in ("-1", "0"))
        or multiprocessing.parent_process() is not None
    ):
        return "another process started this one, and nothing gives its rank and world size"
    return None


def _is_set(name: str) -> bool:
    return name in os.environ


def _number(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    # Trainers write -1 where they run alone.
    if text and not text.isdecimal() and (text != "-1" or name not in ("RANK", "LOCAL_RANK")):
        raise ValueError(f"${name} is {text!r}, not a whole number")
    return int(text) if text.isdecimal() else None
