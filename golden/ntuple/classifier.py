"""The scikit-learn estimator of kind ``lut``."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fanin.errors import InputError
from fanin.golden.estimator import VotingClassifier, class_weights, draw_seed
from fanin.golden.ntuple import training
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.options import MAX_LUTS, check_luts
from fanin.golden.quantiser import fit_columns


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
    class_weight : "balanced", a weight for each label, or None
        How much a row of each class counts. "balanced" makes every class count alike.
    raw_bits : bool
        Whether a node may read upper bits of a feature's code, as well as comparisons.
    random_state : int, RandomState or None

    Attributes
    ----------
    network_ : LutNetwork
    quantisers_ : tuple of Quantiser, one for each feature
    sharpness_ : float, what a vote adds to its class's logit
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
        class_weight: str | Mapping[Any, float] | None = None,
        raw_bits: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.luts = luts
        self.room = room
        self.tuple_size = tuple_size
        self.lut_inputs = lut_inputs
        self.effort = effort
        self.image = image
        self.class_weight = class_weight
        self.raw_bits = raw_bits
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes, index = self._training_rows(X, y)
        self._check_parameters(rows.shape[1])

        rng = np.random.default_rng(draw_seed(self.random_state))
        costs = CostTable(self.lut_inputs or (4 if self.tuple_size <= 4 else 6), self.tuple_size)
        quantisers = fit_columns(rows)
        candidates = Candidates.choose(rows, quantisers, costs, raw_bits=bool(self.raw_bits))
        suggested = training.suggested_luts(len(rows), len(classes), candidates, costs)
        luts = self.luts or min(suggested, self.room)
        weights = class_weights(self.class_weight, classes, index)
        trainer = training.Trainer(len(classes), candidates, costs, int(luts), self.image, weights)
        search = trainer.train(rows, index, training.EFFORTS[self.effort], rng)
        self.network_, self.sharpness_ = search.network(), search.sharpness
        self.classes_, self.quantisers_, self.luts_ = classes, quantisers, luts
        self.lut_inputs_ = costs.lut_inputs
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The softmax of the votes that training fitted."""
        votes = self.votes(X)
        weights: NDArray[np.float64] = np.exp(
            self.sharpness_ * (votes - votes.max(axis=1, keepdims=True))
        )
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _check_parameters(self, features: int) -> None:
        check_luts(self.luts)
        if self.effort not in training.EFFORTS:
            raise InputError(f"effort must be low, normal or high, not {self.effort!r}")
        if self.image is not None:
            if np.shape(self.image) != (2,) or np.asarray(self.image).dtype.kind not in "iu":
                raise InputError(f"image must be (height, width), not {self.image!r}")
            height, width = self.image
            if height < 1 or height * width != features:
                raise InputError(
                    f"A picture of {height}x{width} has {height * width} pixels, "
                    f"but the rows have {features} features"
                )
