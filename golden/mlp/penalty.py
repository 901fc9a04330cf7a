"""Choosing the weights' penalty by short trials on folds of the training rows.

No one penalty serves: clean data wants a small one, and noisy data is memorised without a large.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fanin.golden.mlp import kernels
from fanin.golden.mlp.descent import Descent
from fanin.golden.mlp.kernels import Rows

_USUAL, _MOST_A_ROW = 0.5, 0.005
_FACTOR, _MOST_MOVES = 4, 3
_FOLDS, _FEWEST_ROWS, _JUDGED_ROWS, _MOST_ROWS = 5, 20, 800, 20_000
_PRESENTATIONS = 300_000


def usual_penalty(rows: int) -> float:
    """Less for a few rows, whose whole loss would not pay for the weights that fit them."""
    return min(_USUAL, _MOST_A_ROW * rows)


def best_penalty(descent: Descent, sizes: Sequence[int], rows: Rows, seed: int) -> float:
    """Move from the usual penalty for as long as the squared error on unseen rows falls."""
    usual = usual_penalty(len(rows.inputs))
    if len(rows.inputs) < _FEWEST_ROWS:
        return usual
    order = np.random.default_rng(seed).permutation(len(rows.inputs))[:_MOST_ROWS]
    folds = np.array_split(order, _FOLDS)
    folds = folds[: math.ceil(_JUDGED_ROWS / len(folds[0]))]
    short = replace(descent, epochs=min(descent.epochs, _PRESENTATIONS // len(order)))

    def error(penalty: float) -> float:
        total = 0.0
        for fold in folds:
            seen, unseen = rows.take(np.setdiff1d(order, fold)), rows.take(fold)
            trial, rng = replace(short, penalty=penalty), np.random.default_rng(seed)
            *_, (_, layers) = trial.stages(sizes, seen, rng, trial.epochs)
            total += (unseen.weights @ trial.misses(layers, unseen) ** 2).sum()
        return total

    best, least = usual, error(usual)
    # A classifier gains little from less, and its weights and their words would grow.
    for factor in (_FACTOR, 1 / _FACTOR) if descent.rules.output == kernels.LINEAR else (_FACTOR,):
        for _ in range(_MOST_MOVES):
            if (found := error(best * factor)) >= least:
                break
            best, least = best * factor, found
        if best != usual:
            break
    return best
