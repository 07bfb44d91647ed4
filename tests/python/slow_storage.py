"""Times a dataset on local storage, and with 10 ms added to each `open`. It needs Linux and `cc`.

Usage: python slow_storage.py DATASET [PRESET]
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import detprep


def measure(dataset, preset):
    in_flight = ctypes.CDLL(os.environ["LD_PRELOAD"]).most_opens_in_flight
    start = time.perf_counter()
    opened = detprep.Dataset(dataset)
    figures = {"open seconds": time.perf_counter() - start, "open in flight": in_flight()}
    loader, checksum = detprep.Loader(opened, preset, threads=2), 0
    start, _ = time.perf_counter(), in_flight()
    for batch in loader:
        for array in (batch.data[..., ::16, ::16], getattr(batch, "labels", None)):
            checksum = checksum if array is None else zlib.crc32(array.tobytes(), checksum)
    figures |= {"epoch seconds": time.perf_counter() - start, "epoch in flight": in_flight()}
    return figures | {"checksum": checksum}


def compare(dataset, preset):
    """The figures for local storage, and those for slow storage."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).parents[1] / "c/slow_open.c", f"{folder}/slow_open.so"
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
        command = [sys.executable, __file__, dataset, preset]
        settings = [{}, {"SLOW_FOLDER": str(Path(dataset).absolute())}]
        environments = [os.environ | {"LD_PRELOAD": library} | own for own in settings]
        return [json.loads(subprocess.check_output(command, env=own)) for own in environments]


if __name__ == "__main__":
    dataset, preset = [*sys.argv[1:], "yolo-train"][:2]
    run = measure if "slow_open" in os.environ.get("LD_PRELOAD", "") else compare
    print(json.dumps(run(dataset, preset), indent=1))
