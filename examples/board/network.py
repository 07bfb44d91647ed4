"""A detector that fits a Cortex-M, and ends as YOLOv8 does."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

WIDTH, HEIGHT, STRIDE = 128, 96, 8


def conv(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def cell_centers() -> Tensor:
    """The x and y of each of the N cells, as fractions of the input: 2xN."""
    across, down = (torch.arange(STRIDE / 2, side, STRIDE) / side for side in (WIDTH, HEIGHT))
    return torch.stack(torch.meshgrid(across, down, indexing="xy")).flatten(1)


def dequantize(data: Tensor) -> Tensor:
    """What the recipe's int8 stands for."""
    return (data.float() + 128) / 255


class Detector(nn.Module):
    """From BxHxWx3 to Bx(4+C)xN: each cell's box, as centre and size, and its class scores."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        stem = [conv(3, 16, stride=2), conv(16, 24, stride=2)]
        self.fine = nn.Sequential(*stem, conv(24, 32, stride=2), conv(32, 32))
        self.middle = nn.Sequential(conv(32, 64, stride=2), conv(64, 64))
        self.coarse = nn.Sequential(conv(64, 64, stride=2), conv(64, 64), conv(64, 64))
        self.to_fine = conv(64, 32, side=1)
        self.mix = conv(32, 32)
        # Apart, boxes and scores each get an int8 scale of their own.
        self.boxes = nn.Conv2d(32, 4, 1)
        self.scores = nn.Conv2d(32, classes, 1)

        # Training starts from a box around each cell, with a low score.
        centers = cell_centers()
        self.register_buffer("priors", torch.cat([centers, torch.full_like(centers, 0.3)]))
        nn.init.zeros_(self.boxes.weight)
        nn.init.zeros_(self.boxes.bias)
        nn.init.constant_(self.scores.bias, -4)

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(images.permute(0, 3, 1, 2))
        middle = self.middle(fine)
        middle = middle + interpolate(self.coarse(middle), scale_factor=2)
        features = self.mix(fine + interpolate(self.to_fine(middle), scale_factor=2))
        boxes = self.boxes(features).flatten(2) + self.priors
        return torch.cat([boxes, self.scores(features).flatten(2).sigmoid()], 1)


def load(run: Path) -> Detector:
    weights = torch.load(run / "weights.pt")
    model = Detector(classes=len(weights["scores.bias"]))
    model.load_state_dict(weights)
    return model.eval().requires_grad_(False)
