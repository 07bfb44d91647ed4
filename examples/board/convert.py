"""Converts a trained detector to a full-int8 model.tflite. This needs converter.txt's packages.

python convert.py RUN
"""

import argparse
from pathlib import Path

import litert_torch
import numpy as np
import torch
from ai_edge_quantizer import Quantizer, recipe
from ai_edge_quantizer.calibrator import CalibrationInterpreter, CalibrationMode
from ai_edge_quantizer.utils.qsv_utils import min_max_update

from network import dequantize, load

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("run", type=Path)
run = parser.parse_args().run

samples = dequantize(torch.load(run / "calibration.pt")).split(1)
floats = str(run / "float.tflite")
litert_torch.convert(load(run), samples[:1]).export(floats)

# The default averages the samples' ranges, which clips the strongest activations.
mode = CalibrationMode.CALIBRATION_PRESERVE_ALL_TENSORS
calibration = CalibrationInterpreter(floats, mode, qsv_update_func=min_max_update)
observe = calibration.get_signature_runner()
for sample in samples:
    observe(args_0=sample.numpy())
ranges = calibration.get_calibration_results()

# RGB565 never reaches 255, but the input must keep the scale that the recipe trained it with.
[image] = observe.get_input_details().values()
ranges[image["name"]] = {"min": np.zeros(1, np.float32), "max": np.ones(1, np.float32)}

quantized = Quantizer(floats, recipe.static_wi8_ai8()).quantize(ranges)
quantized.export_model(run / "model.tflite", overwrite=True)
