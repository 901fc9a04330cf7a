"""A whole classifier of hard units, broken down into threshold gates of bounded fan-in."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fanin.golden.hard.network import HardNetwork, Sum
from fanin.golden.quantiser import Quantiser, cut_codes
from fanin.golden.threshold.builder import FALSE, TRUE, Builder
from fanin.golden.threshold.comparison import feature_tests
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.packing import pack
from fanin.golden.threshold.sums import WIDEST_COUNTER, Term, binary_sum, wide_gate, winner

_PROVED_WHOLE = 24


class Gates:
    """``network`` on the bits of the features that it compares, in their order."""

    def __init__(self, network: HardNetwork, quantisers: Sequence[Quantiser], fan_in: int) -> None:
        columns, sources = np.unique(network.features, return_inverse=True)
        widths = [quantisers[column].width for column in columns]
        cuts = cut_codes(quantisers, network.features, network.thresholds)
        self._size = min(fan_in, WIDEST_COUNTER)
        #: Whether no table spans two stages, so that a proof can take them one at a time.
        self.by_stage = len(cuts) > _PROVED_WHOLE
        self._builder = builder = Builder(sum(widths))

        builder.stage = "thresholds"
        self._signals = feature_tests(builder, widths, sources.tolist(), cuts.tolist(), fan_in)
        self._signals += [FALSE] * network.units
        for signal in np.argsort(network.layers, kind="stable")[len(cuts) :]:
            builder.stage = f"layer{network.layers[signal]}"
            unit = network.sums[signal - len(cuts)]
            self._signals[signal] = wide_gate(builder, self._terms(unit), 0, fan_in)
        builder.stage = "scores"
        scores = [
            binary_sum(builder, self._terms(score), network.score_bits, fan_in)
            for score in network.sums[network.units :]
        ]
        self._score_bits = [bit for score in scores for bit in score]
        builder.stage = "argmax"
        self._winner = winner(builder, scores, fan_in)

    def _terms(self, each: Sum) -> list[Term]:
        return [(TRUE, each.bias), *((self._signals[s], w) for s, w in each.weights.items())]

    @cached_property
    def core(self) -> ThresholdNetwork:
        """Its outputs are the bits of each score, and then those of the winner."""
        return self._builder.finish([*self._score_bits, *self._winner])

    @cached_property
    def opened(self) -> ThresholdNetwork:
        """Its outputs are every comparison and unit, and then the bits of each score."""
        return self._builder.finish([*self._signals, *self._score_bits])

    def tables(self, gates: ThresholdNetwork) -> dict[int, tuple[int, ...]]:
        return pack(gates, self._size, by_stage=self.by_stage)

    @property
    def luts(self) -> int:
        """The tables of the core. Each is one LUT, unless the fan-in is more than a LUT's."""
        return sum(bool(reads) for reads in self.tables(self.core).values())
