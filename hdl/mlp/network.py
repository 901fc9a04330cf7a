"""A whole perceptron in fixed point, as its word lengths make it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.mlp.network import ACTIVATIONS, Perceptron
from fanin.golden.quantiser import Quantiser
from fanin.hdl.mlp.layers import MOST_BITS, Layer, Reading, Squashing
from fanin.hdl.sigmoid import SigmoidTable

#: For each activation that takes a table: its least value, and the doublings of its argument.
SQUASHED = {"tanh": (-1.0, 1), "logistic": (0.0, 0)}


@dataclass(frozen=True)
class WordLengths:
    """Bits of an input, of each layer's largest weight, of an activation and of a score.

    A sigmoid's table has ``2 ** table`` entries for each unit of the logistic's argument.
    """

    inputs: int
    weights: tuple[int, ...]
    activations: int
    table: int
    scores: int

    def __post_init__(self) -> None:
        words = (self.inputs, *self.weights, self.activations, self.scores)
        if self.table < 0 or not all(1 <= bits <= MOST_BITS for bits in words):
            raise InputError(f"A word has 1 to {MOST_BITS} bits, unlike some of {self}")


class FixedNetwork:
    """An input is the top bits of its field, and stands for the middle of what has those bits.

    A field is ``whole`` if its codes are the values themselves, and not cells of real numbers.
    """

    def __init__(
        self,
        network: Perceptron,
        quantisers: Sequence[Quantiser],
        whole: Sequence[bool],
        lengths: WordLengths,
    ) -> None:
        if len(lengths.weights) != len(network.weights):
            raise InputError("Each layer needs a word length for its weights")
        self.network = network
        #: The features that have any weight. Even a constant answer must be asked for.
        self.columns: list[int] = np.flatnonzero(network.weights[0].any(axis=1)).tolist() or [0]
        fields = [quantisers[column] for column in self.columns]
        offset, scale = np.array([(field.offset, field.scale) for field in fields]).T
        counted = np.array(whole)[self.columns]
        self._centre, self._spread = network.centre[self.columns], network.spread[self.columns]

        widths = np.array([field.width for field in fields])
        #: How many of each field's bits are read, and how many under those are not.
        self.read = np.minimum(widths, lengths.inputs)
        self.dropped = widths - self.read
        #: The zeros that bring each to the same width, so that all weights have one scale.
        self.padding = self.read.max() - self.read
        cell = np.ldexp(scale, self.dropped)
        middle = (cell - scale * counted) / 2
        noise = 4 * np.spacing(np.abs(offset) + np.ldexp(scale, widths))
        self._input_errors = (middle + noise) / np.abs(self._spread)
        inputs = Reading(
            (offset - self._centre + middle) / self._spread,
            np.ldexp(cell, -self.padding) / self._spread,
            (1 << self.read) - 1 << self.padding,
        )

        hidden: Squashing | int = lengths.activations
        if network.activation in SQUASHED and len(network.weights) > 1:
            table = SigmoidTable(lengths.activations, lengths.table)
            hidden = Squashing(table, *SQUASHED[network.activation])
        self.layers: list[Layer] = []
        for at, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
            last = at == len(network.weights) - 1
            layer = Layer(
                weights if at else weights[self.columns],
                biases,
                self.layers[-1].outputs if at else inputs,
                rest=float(self._activate(np.zeros(1))[0]) if at else 0.0,
                weight_bits=lengths.weights[at],
                output=lengths.scores if last else hidden,
                rectified=not last and network.activation == "relu",
            )
            self.layers.append(layer)

    def _activate(self, sums: Floats) -> Floats:
        return ACTIVATIONS[self.network.activation](sums)

    @property
    def reading(self) -> Reading:
        """What the scores' codes mean. All have one offset and one step."""
        return self.layers[-1].outputs

    def scores(self, fields: Integers) -> Integers:
        codes: Integers = fields >> self.dropped << self.padding
        for layer in self.layers:
            codes = layer.codes(codes)
        return codes

    def bounds(self, rows: Floats) -> Floats:
        """How far each score may be from the golden model's, for rows that the fields hold."""
        errors, values = self._input_errors, (rows[:, self.columns] - self._centre) / self._spread
        for layer, sums in zip(self.layers[:-1], self.network.sums(rows), strict=False):
            reach, values = layer.sum_error(errors, values), self._activate(sums)
            above, below = self._activate(sums + reach), self._activate(sums - reach)
            errors = np.maximum(above - values, values - below) + layer.table_error
        return self.layers[-1].sum_error(errors, values)

    @cached_property
    def worst_error(self) -> float:
        """The same for any score of any row."""
        errors = self._input_errors
        slope = 0.25 if self.network.activation == "logistic" else 1
        for layer in self.layers[:-1]:
            errors = slope * layer.sum_error(errors) + layer.table_error
        return float(self.layers[-1].sum_error(errors).max())
