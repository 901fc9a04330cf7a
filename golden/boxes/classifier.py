"""The scikit-learn estimator of kind ``boxes``."""

import bisect
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fanin import progress
from fanin.errors import FitError
from fanin.golden.boxes.construction import Construction, resolving_quantisers
from fanin.golden.boxes.network import MAX_BOXES
from fanin.golden.estimator import VotingClassifier, draw_seed
from fanin.golden.ntuple.costs import handshake_luts
from fanin.golden.options import check_luts, check_number
from fanin.golden.quantiser import cut_codes
from fanin.golden.threshold.comparison import check_fan_in

_PRUNING_STEPS = 1024


class BoxClassifier(VotingClassifier):
    """Comparisons, an AND for each hyper-box, and an OR for each class.

    With no pruning it gets every training row right, unless equal rows have different labels.

    Parameters
    ----------
    pruning : float
        About how many training rows a box must put right to be kept. 1 is a good start.
    luts : int or None
        Prune further, if need be, until the core has at most this many gates.
    fan_in : int
        The most inputs to a gate (Δ). At the size of the target's LUT, a gate is one LUT.
    random_state : int, RandomState or None
        Settles ties between equally good cuts.

    Attributes
    ----------
    network_ : BoxNetwork
    quantisers_ : tuple of Quantiser, one for each feature
    pruning_ : float, the pruning that was used
    """

    def __init__(
        self,
        *,
        pruning: float = 0.0,
        luts: int | None = None,
        fan_in: int = 4,
        random_state: Any = 0,
    ) -> None:
        self.pruning = pruning
        self.luts = luts
        self.fan_in = fan_in
        self.random_state = random_state

    @progress.step("Finding boxes")
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes, index = self._training_rows(X, y)
        check_luts(self.luts)
        check_fan_in(self.fan_in)
        check_number("pruning", self.pruning, most=math.inf)
        quantisers = tuple(resolving_quantisers(rows, index, exact=not (self.pruning or self.luts)))
        seed = draw_seed(self.random_state)
        construction = Construction(rows, index, quantisers, seed)

        def fits(pruning: float) -> bool:
            if construction.boxes(pruning) > MAX_BOXES:
                return False
            if self.luts is None:
                return True
            network = construction.network(pruning)
            cuts = cut_codes(quantisers, network.features, network.thresholds)
            widths = [quantiser.width for quantiser in quantisers]
            gates = network.gates(widths, network.features.tolist(), cuts.tolist(), self.fan_in)
            return len(gates.gates) + handshake_luts(len(classes)) <= self.luts

        pruning = float(self.pruning)
        if not fits(pruning):
            if self.luts is None:
                raise FitError(
                    f"The rows need {construction.boxes(pruning):,} boxes, and the limit is "
                    f"{MAX_BOXES:,}. Give --luts, or a larger --pruning."
                )
            steps = np.geomspace(max(pruning, 0.01), len(rows), _PRUNING_STEPS).tolist()
            pruning = steps[min(bisect.bisect_left(steps, True, key=fits), len(steps) - 1)]
            if construction.boxes(pruning) == 1:
                raise FitError(f"Not even one box fits in {self.luts} LUTs")
        self.network_ = construction.network(pruning)
        self.classes_, self.quantisers_ = classes, quantisers
        self.pruning_, self.luts_, self.lut_inputs_ = pruning, self.luts, self.fan_in
        return self
