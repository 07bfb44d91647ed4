"""Times detprep beside its peers. `cargo xtask bench` runs this."""

import argparse
import re
import tempfile
from pathlib import Path

import cv2

import breadth
import chart
import photos
import pipelines
from timing import LIMIT


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("dataset", nargs="?", type=Path)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--breadth", action="store_true")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--learn", type=int, nargs="+")
    parser.add_argument("--only", default="")
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)

    with tempfile.TemporaryDirectory() as scratch:
        if args.gpu or args.learn:
            import gpu
        if args.learn:
            return gpu.learn(args.dataset, Path(scratch), 150, args.learn)
        sets = photos.make_sets(Path(scratch), args.dataset)
        if args.gpu:
            return gpu.report(sets, Path(scratch))
        if args.breadth:
            return breadth.report(sets, Path(scratch))
        comparisons = [pipelines.comparisons(sets)]
        if args.full:
            import torch_peers
            import training

            comparisons.append(torch_peers.comparisons(sets))
            comparisons.append(training.comparisons(sets, Path(scratch)))
        print("| Measure | Photos | Against | detprep, ms | Peer, ms | Ratio |")
        print("|---|---|---|--:|--:|--:|")
        results = []
        for comparison in (each for group in comparisons for each in group):
            if re.search(args.only, f"{comparison.measure} {comparison.photos}"):
                results.append(comparison.run())
                print(results[-1], flush=True)
    if args.chart:
        args.chart.write_text(
            chart.svg([each for each in results if not each.measure.startswith(LIMIT)])
        )


main()
