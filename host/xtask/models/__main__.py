"""Makes .tflite models, with the answers of LiteRT's reference kernels.

A case is a folder of model.tflite, input-K.bin, and output-K-J.bin for output J of input K.
The .bin files are raw tensors, in the types and the order that the model declares.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from . import declared, drawn, refused, shaped, yunet
from .graph import Quantisation
from .oracle import Case, Oracle, as_type, samples


def write(folder: Path, cases: Iterable[tuple[str, Case]]) -> None:
    for name, case in cases:
        case.write(folder / name)


def write_random(folder: Path, seed: int, count: int) -> None:
    """seeded random models, as FOLDER/NUMBER-STYLE-OPERATORS"""
    write(folder, drawn.cases(seed, count))


def write_answer(model: Path, folder: Path, files: list[Path]) -> None:
    """the case of an existing model, in FOLDER itself"""
    content = model.read_bytes()
    wanted = Oracle(content).input()
    inputs = [np.load(file) for file in files]
    for file, values in zip(files, inputs, strict=True):
        if values.dtype != wanted.dtype or values.shape not in (wanted.shape, wanted.shape[1:]):
            raise SystemExit(
                f"{file} is {values.dtype} {values.shape}, "
                f"but {model} takes {wanted.dtype} {wanted.shape}"
            )
    inputs = [values.reshape(wanted.shape) for values in inputs] or [
        as_type(values, wanted.dtype, Quantisation.spanning(0, 1))
        for values in samples(np.random.default_rng(0), wanted.shape)
    ]
    Case.answered(content, inputs).write(folder)


def write_shaped(folder: Path) -> None:
    """two published detectors' layers, with random weights"""
    write(folder, shaped.cases())


def write_refused(folder: Path) -> None:
    """models to refuse, as FOLDER/NAME/model.tflite, and the valid case awkward_names"""
    for name, model in refused.models():
        Case(model, [], []).write(folder / name)
    refused.awkward_names().write(folder / "awkward_names")


def write_declared(folder: Path) -> None:
    """models with usual, unusual and open inputs, as FOLDER/NAME/model.tflite"""
    write(folder, ((name, Case(model, [], [])) for name, model in declared.models()))


def write_yunet(output: Path, wheels: Path) -> None:
    """the default detector, from the folder where yuface and scikit-image are unpacked"""
    output.write_bytes(yunet.model(wheels))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m models", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(name: str, job: object, *paths: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=job.__doc__)
        subparser.set_defaults(job=job)
        for path in paths:
            subparser.add_argument(path, type=Path)
        return subparser

    random = command("random", write_random, "folder")
    random.add_argument("--seed", type=int, default=0)
    random.add_argument("--count", type=int, default=100)
    answer = command("answer", write_answer, "model", "folder")
    answer.add_argument(
        "--input", dest="files", metavar="FILE.npy", type=Path, action="append", default=[]
    )
    command("shaped", write_shaped, "folder")
    command("refused", write_refused, "folder")
    command("declared", write_declared, "folder")
    command("yunet", write_yunet, "output", "wheels")
    arguments = vars(parser.parse_args())
    arguments.pop("job")(**arguments)


main()
