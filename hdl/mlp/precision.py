"""The choice of fields and word lengths for a perceptron."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanin.errors import FitError, InputError
from fanin.golden.arrays import Floats
from fanin.golden.mlp.network import Perceptron
from fanin.golden.quantiser import MAX_WIDTH, Quantiser, quantise
from fanin.hdl.mlp.layers import MOST_BITS
from fanin.hdl.mlp.network import SQUASHED, FixedNetwork, WordLengths
from fanin.hdl.mlp.parallel import estimated_luts
from fanin.hdl.sigmoid import MOST_ADDRESS_BITS, MOST_TABLE_BITS

#: With no stated error, the scores' RMS error on the training rows is this share of their spread.
USUAL_SHARE = 2.0**-8

# New rows stray beyond the training range, so a real column's field is at least this much wider.
_HEADROOM = 1.25
# Scores may be close for all their spread. If over this share of the rows change class, and over
# one row, the usual error is cut by each of these factors in turn.
_MOST_CHANGED, _TIGHTENINGS = 0.002, (4, 16, 64)
_FINEST_TABLE = MOST_ADDRESS_BITS - 4


def real_field(low: float, high: float, bits: int) -> Quantiser:
    """A power-of-two range around these ends, which is the same whatever the ``bits``."""
    if max(-low, high) > 1e300 or high - low < 1e-280:
        raise InputError(f"A column from {low:g} to {high:g} is out of range. Rescale it.")
    span = math.ldexp(1, math.frexp(_HEADROOM * (high - low))[1])
    grid = span / 16
    offset = round(((low + high) / 2 - span / 2) / grid) * grid
    return Quantiser(bits, offset, math.ldexp(span, -bits))


@dataclass(frozen=True, eq=False)
class Choice:
    """``error`` is in the measure that was asked for."""

    quantisers: tuple[Quantiser, ...]
    whole: tuple[bool, ...]
    lengths: WordLengths
    fixed: FixedNetwork
    error: float
    luts: float


class _Search:
    def __init__(self, network: Perceptron, sample: Floats, *, guaranteed: bool) -> None:
        self._network, self._sample, self._guaranteed = network, sample, guaranteed
        self._ends = sample[:2]
        low, high = self._ends
        whole = (sample == np.floor(sample)).all(axis=0) & (high - low < 2.0 ** (MAX_WIDTH - 1))
        self._whole = tuple((whole | (low == high)).tolist())
        self._counted = {
            at: Quantiser.fit(self._ends[:, at])
            for at, is_whole in enumerate(self._whole)
            if is_whole
        }
        self._rows = sample[2:]
        self.scores = network.scores(self._rows)

    def trial(self, lengths: WordLengths) -> Choice:
        quantisers = tuple(
            self._counted.get(at) or real_field(low, high, lengths.inputs)
            for at, (low, high) in enumerate(self._ends.T.tolist())
        )
        fixed = FixedNetwork(self._network, quantisers, self._whole, lengths)
        if self._guaranteed:
            error = fixed.worst_error
        else:
            error = float(np.sqrt(np.mean((self._found(fixed, quantisers) - self.scores) ** 2)))
        return Choice(quantisers, self._whole, lengths, fixed, error, estimated_luts(fixed))

    def _found(self, fixed: FixedNetwork, quantisers: Sequence[Quantiser]) -> Floats:
        fields = quantise(self._rows, fixed.columns, [quantisers[c] for c in fixed.columns])[0]
        return fixed.reading.offset + fixed.reading.step * fixed.scores(fields)

    def excess(self, choice: Choice) -> float:
        """The rows that change class, beyond those that may."""
        classes = self._found(choice.fixed, choice.quantisers).argmax(axis=1)
        changed = int((classes != self.scores.argmax(axis=1)).sum())
        return max(changed - max(_MOST_CHANGED * len(classes), 1), 0)

    def even(self) -> Iterator[Choice]:
        """Ever longer words, all alike, for as long as their sums can be held."""
        squashed = self._network.activation in SQUASHED
        for bits in range(4, MOST_BITS + 5):
            most = min(bits, MOST_BITS)
            lengths = WordLengths(
                inputs=most,
                weights=(min(bits, 20),) * len(self._network.weights),
                activations=min(most, MOST_TABLE_BITS) if squashed else most,
                table=min(bits - 3, _FINEST_TABLE),
                scores=min(bits + 4, MOST_BITS),
            )
            try:
                yield self.trial(lengths)
            except InputError:
                if bits == 4:
                    raise
                return

    def shorter(self, lengths: WordLengths) -> Iterator[Choice]:
        """With one bit less in each of the words."""
        changes = [{name: getattr(lengths, name) - 1} for name in _SINGLE_WORDS]
        for at in range(len(lengths.weights)):
            weights = tuple(bits - (n == at) for n, bits in enumerate(lengths.weights))
            changes.append({"weights": weights})
        for change in changes:
            with contextlib.suppress(InputError):
                yield self.trial(replace(lengths, **change))


_SINGLE_WORDS = ("inputs", "activations", "table", "scores")


def choose_words(network: Perceptron, sample: Floats, error: float | None) -> Choice:
    """Short words that keep every score within ``error``, or else to the :data:`USUAL_SHARE`.

    ``sample`` is from ``sample_of``.
    """
    search = _Search(network, sample, guaranteed=error is not None)
    allowed = error or USUAL_SHARE * _spread(search.scores)
    best = _shortest(search, allowed, stated=bool(error))
    with contextlib.suppress(FitError):
        for factor in () if error else _TIGHTENINGS:
            if not search.excess(best):
                break
            best = min(best, _shortest(search, allowed / factor, stated=False), key=search.excess)
    return best


def _shortest(search: _Search, allowed: float, *, stated: bool) -> Choice:
    """All words grow until the error is met.

    Then the one is cut that saves the most logic for the error that it adds, until none can be.
    """
    tried = []
    for choice in search.even():
        tried.append(choice)
        if choice.error <= allowed / 2:
            break
    # The longest words need not be the best: wider inputs leave their weights fewer bits.
    best = min(tried, key=lambda choice: choice.error)
    if best.error > allowed:
        raise FitError(
            f"No word lengths keep the scores within {allowed:.3g}: the longest reach "
            f"{best.error:.3g}. "
            + ("Give a larger --error." if stated else "Look for outliers, or give an --error.")
        )

    def worth(other: Choice) -> float:
        added = (other.error**2 - best.error**2) / allowed**2
        return (best.luts - other.luts + 1) / max(added, 1e-6)

    while options := [each for each in search.shorter(best.lengths) if each.error <= allowed]:
        best = max(options, key=worth)
    return best


def _spread(scores: Floats) -> float:
    """Of one class's score from the others', or of a regression's value over the rows."""
    apart = scores - scores.mean(axis=1 if scores.shape[1] > 1 else 0, keepdims=True)
    spread, size = (float(np.sqrt(np.mean(each**2))) for each in (apart, scores))
    return spread if spread > 1e-12 * size else size or 1.0
