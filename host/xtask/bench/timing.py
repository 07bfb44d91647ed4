"""Interleaved timing, so that both sides of a ratio meet the same machine."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

# One pass over a set of photos, which returns how many it made.
Pass = Callable[[], int]
Clock = Callable[[], float]
# How a measure starts if it is what a loader would reach were resizing free.
LIMIT = "Limit of"


def milliseconds_each(work: Pass, clock: Clock) -> float:
    start = clock()
    count = work()
    return 1e3 * (clock() - start) / count


@dataclass
class Result:
    measure: str
    photos: str
    peer_name: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        times = f"{self.ours:.2f} | {self.theirs:.2f} | {self.ratio:.2f}x"
        return f"| {self.measure} | {self.photos} | {self.peer_name} | {times} |"


@dataclass
class Comparison:
    measure: str
    photos: str
    peer_name: str
    ours: Pass
    theirs: Pass
    clock: Clock = time.process_time
    rounds: int = 15

    def run(self) -> Result:
        """The medians of alternating passes, after one to warm up."""
        # A pool is warm only once each of its buffers has held the largest batch.
        for _ in range(8):
            self.ours()
        passes = (self.ours, self.theirs)
        rounds = [
            [milliseconds_each(work, self.clock) for work in passes] for _ in range(self.rounds + 1)
        ]
        ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
        return Result(self.measure, self.photos, self.peer_name, ours, theirs)
