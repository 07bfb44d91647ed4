"""A network that draws its own quantisation and weights, the awkward ones too."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeVar

import numpy as np

from .graph import Array, Quantisation, Shape, Tensor
from .network import Network

T = TypeVar("T")

# "ties" has powers of two for scales, so that many results fall half-way between two steps.
# "extreme" has scales far from the usual, multipliers over 1 and near 0, and huge biases.
Style = Literal["plain", "ties", "extreme"]


class Dice:
    def __init__(self, rng: np.random.Generator, style: Style) -> None:
        self.rng, self.style = rng, style

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return int(self.rng.integers(low, high + 1))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.between(0, len(choices) - 1)]

    def magnitude(self, low: float, high: float) -> float:
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def channels(self) -> int:
        if self.chance(0.3):
            return self.pick([4, 8, 8, 16, 16, 24, 32, 48, 64, 128])
        return int(self.magnitude(1, 132))

    def styled(self, scale: float) -> float:
        return 2.0 ** round(math.log2(scale)) if self.style == "ties" else float(np.float32(scale))

    def quantisation(self) -> Quantisation:
        """For an input or a constant."""
        scale = self.magnitude(*((2e-4, 12) if self.style == "extreme" else (0.004, 0.12)))
        return Quantisation(self.styled(scale), self.pick([-128, 0, self.between(-128, 127)]))


class DrawnNetwork(Network):
    def __init__(self, dice: Dice, shape: Shape, dtype: str, quantisation: Quantisation) -> None:
        super().__init__(dice.rng, shape, dtype, quantisation)
        self.dice = dice

    def calibrate(self, values: Array) -> Quantisation:
        """Some outputs clip, and some have room past a fused activation's bounds."""
        dice, fitted = self.dice, super().calibrate(values)
        stretch = dice.magnitude(*((0.2, 5) if dice.style == "extreme" else (0.6, 1.2)))
        shift = dice.between(-40, 40) if dice.chance(0.3) else 0
        zero_point = min(max(fitted.zero_point + shift, -128), 127)
        return replace(fitted, scale=dice.styled(fitted.scale * stretch), zero_point=zero_point)

    def parameters(self, x: Tensor, shape: Shape, axis: int) -> list[Tensor | None]:
        dice, rng, channels = self.dice, self.rng, shape[axis]
        weights = self._weights(shape, axis)
        steady = self.steady_scale(x, weights, axis)
        gain = dice.magnitude(0.01, 200) if dice.style == "extreme" and dice.chance(0.4) else 1
        unbiased = dice.chance(0.15)
        bias = rng.normal(0, 0 if unbiased else gain, channels)
        if dice.chance(0.25):
            parameters = self.weighted(x, weights, dice.styled(steady * gain), axis, bias)
        else:
            spread = rng.uniform(0.4, 1.6, channels)
            if dice.style == "extreme":
                # A pruned channel has a tiny scale, and so a huge bias.
                spread *= np.where(
                    rng.random(channels) < 0.2, 10 ** rng.uniform(-9, -2, channels), 1
                )
            scale = [dice.styled(steady * gain * each) for each in spread]
            parameters = self.weighted(x, weights, scale, axis, bias)
        if unbiased and len(shape) == 2:
            return dice.pick([parameters[:1], [parameters[0], None]])
        # LiteRT takes a depthwise layer with two inputs, but CONV_2D must have its zeros.
        return parameters[:1] if unbiased and axis == 3 else parameters

    def _weights(self, shape: Shape, axis: int) -> Array:
        dice, rng = self.dice, self.rng
        if dice.style != "plain" and dice.chance(0.6):
            # Small sums need large multipliers, which round more often at a tie, or exceed 1.
            taps = math.prod(shape) / shape[axis]
            kept = rng.random(shape) < dice.pick([0.7, 2, 6]) / taps
            return np.asarray(kept * rng.choice([-2, -1, -1, 1, 1, 2], shape))
        if dice.chance(0.15):
            return np.asarray(rng.choice([-128, -127, 127, 127], shape))
        return rng.integers(dice.pick([-128, -127]), 128, shape)
