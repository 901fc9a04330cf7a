"""The scikit-learn estimator of kind ``lut``."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from fanin.errors import InputError
from fanin.golden.estimator import MAX_LUTS, VotingClassifier, check_luts
from fanin.golden.ntuple import augment, training
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.quantiser import Quantiser


class LutClassifier(VotingClassifier):
    """Threshold comparisons address N-tuple RAM nodes, whose votes are counted by class.

    Parameters
    ----------
    luts : int or None
        The most LUTs that the whole core may take. None picks a size from the table's.
    room : int
        The most that ``luts=None`` may pick.
    tuple_size : 2 to 6
        Inputs to a node (N). The size of the target's LUT is usually best.
    lut_inputs : 4, 6 or None
        The size of the target's LUT. None is the smaller that holds a node.
    effort : "low", "normal" or "high"
    image : (height, width) or None
        Rows are pictures, so training may shift and turn them slightly.
    random_state : int, RandomState or None

    Attributes
    ----------
    network_ : LutNetwork
    quantisers_ : tuple of Quantiser, one for each feature
    luts_ : int, the budget that was used
    """

    def __init__(
        self,
        *,
        luts: int | None = None,
        room: int = MAX_LUTS,
        tuple_size: int = 4,
        lut_inputs: int | None = None,
        effort: str = "normal",
        image: tuple[int, int] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.luts = luts
        self.room = room
        self.tuple_size = tuple_size
        self.lut_inputs = lut_inputs
        self.effort = effort
        self.image = image
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes, index = self._training_rows(X, y)
        self._check_parameters(rows.shape[1])

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        costs = CostTable(self.lut_inputs or (4 if self.tuple_size <= 4 else 6), self.tuple_size)
        quantisers = tuple(Quantiser.fit(np.ascontiguousarray(column)) for column in rows.T)
        candidates = Candidates.choose(rows, quantisers, costs)
        suggested = training.suggested_luts(len(rows), len(classes), candidates, costs)
        luts = self.luts or min(suggested, self.room)
        if self.image is None:
            vary = augment.noise(rows, index, rng)
        else:
            vary = augment.warps(rows, self.image, rng)
        self.network_ = training.train(
            index,
            vary,
            candidates,
            luts=int(luts),
            costs=costs,
            effort=training.EFFORTS[self.effort],
            rng=rng,
        )
        self.classes_, self.quantisers_, self.luts_ = classes, quantisers, luts
        self.lut_inputs_ = costs.lut_inputs
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The softmax of the votes that training fitted."""
        votes = self.votes(X)
        alpha = training.sharpness(*self.network_.wiring.shape[1:])
        weights: NDArray[np.float64] = np.exp(alpha * (votes - votes.max(axis=1, keepdims=True)))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _check_parameters(self, features: int) -> None:
        check_luts(self.luts)
        if self.effort not in training.EFFORTS:
            raise InputError(f"effort must be low, normal or high, not {self.effort!r}")
        if self.image is not None:
            if np.shape(self.image) != (2,):
                raise InputError(f"image must be (height, width), not {self.image!r}")
            height, width = self.image
            if height < 1 or height * width != features:
                raise InputError(
                    f"A picture of {height}x{width} has {height * width} pixels, "
                    f"but the rows have {features} features"
                )
