"""The real detectors of the reference data, run by LiteRT on detprep's tensors."""

import numpy as np

import detprep

STEPS = {"layout": "nhwc", "quant_scale": 1 / 255}
FOMO = (
    "fomo_face_detection",
    "yolo",
    {"size": (96, 96), "element": "i8", "zero_point": -128, **STEPS},
)
YOLO = ("yolov8n_192", "yolo", {"size": (192, 192), "element": "u8", "zero_point": 0, **STEPS})
YUNET = ("yunet_s", "yunet", {})


def pictures(reference):
    folders = [reference / "data" / name for name in ("faces", "tiny-coco/train2017")]
    found = (path for folder in folders for path in sorted(folder.rglob("*")))
    return [path for path in found if path.suffix.lower() in (".jpg", ".png")]


class Model:
    def __init__(self, reference, name, preset, changes):
        from ai_edge_litert.interpreter import Interpreter

        self.recipe = detprep.Recipe(preset, **changes)
        self.interpreter = Interpreter(str(reference / f"data/models/{name}.tflite"))
        self.interpreter.allocate_tensors()
        self.details = self.interpreter.get_output_details()
        self.quantization = [own["quantization"] for own in self.details]

    def run(self, photo, **changes):
        batch = detprep.prepare(photo, self.recipe, **changes)
        return batch, self.invoke(batch)

    def invoke(self, batch):
        self.interpreter.set_tensor(self.interpreter.get_input_details()[0]["index"], batch.data)
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(own["index"]) for own in self.details]

    def real(self, outputs):
        return [
            (own.astype(np.float32) - zero_point) * (scale or 1)
            for own, (scale, zero_point) in zip(outputs, self.quantization, strict=True)
        ]
