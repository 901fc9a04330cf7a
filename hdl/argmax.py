"""The index of the largest score."""

from collections.abc import Sequence

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.hdl.circuit import Circuit, Net, constant
from fanin.hdl.pipeline import LOGIC_DEPTH, Pipeline, Plan
from fanin.hdl.threshold import greater


def arg_max(circuit: Circuit, scores: Sequence[Sequence[Net]]) -> list[Net]:
    """Index of the largest of equally wide, unsigned ``scores``; the lowest index wins a tie."""
    width, index_width = len(scores[0]), (len(scores) - 1).bit_length()
    entrants = [[*score, *constant(index, index_width)] for index, score in enumerate(scores)]
    while len(entrants) > 1:
        survivors = []
        for low, high in zip(entrants[::2], entrants[1::2], strict=False):
            upset = greater(circuit, high[:width], low[:width])
            survivors.append(
                [_select(circuit, upset, *bits) for bits in zip(high, low, strict=True)]
            )
        entrants = survivors + entrants[2 * len(survivors) :]
    return entrants[0][width:]


def winners(scores: NDArray[np.int64]) -> NDArray[np.int64]:
    """What :func:`arg_max` gives for each row of ``scores``."""
    count = scores.shape[1]
    # Ranking the lowest index highest among equal scores settles ties.
    best: NDArray[np.int64] = -(scores * count - np.arange(count)).max(axis=1) % count
    return best


def _select(circuit: Circuit, condition: Net, if_true: Net, if_false: Net) -> Net:
    return circuit.function([condition, if_true, if_false], lambda x: x[0] & x[1] | ~x[0] & x[2])


class ArgMax(Pipeline):
    """Index of the largest of ``count`` unsigned scores; the lowest index wins a tie.

    A knock-out of ``count - 1`` comparison trees in ``ceil(log2(count))`` rounds.
    """

    def __init__(
        self, *, count: int, width: int, lut_inputs: int = 4, logic_depth: int = LOGIC_DEPTH
    ) -> None:
        if count < 2:
            raise InputError(f"ArgMax needs at least 2 scores, not {count}")
        circuit = Circuit(input_bits=count * width, lut_inputs=lut_inputs)
        scores = [circuit.inputs[index * width : (index + 1) * width] for index in range(count)]
        super().__init__(
            Plan(circuit, arg_max(circuit, scores), {}, logic_depth),
            input_shape=data.ArrayLayout(width, count),
            output_shape=range(count),
        )
