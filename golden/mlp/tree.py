"""The Tree-Like Perceptron: a subnetwork for each output, which shares nothing with the others."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from fanin import progress
from fanin.errors import InputError
from fanin.golden.estimator import draw_seed
from fanin.golden.mlp.descent import Descent, Layers, one_blas_thread
from fanin.golden.mlp.estimator import USUAL_WEIGHTS, PerceptronClassifier
from fanin.golden.mlp.kernels import Rows
from fanin.golden.mlp.network import MAX_WEIGHTS, check_size
from fanin.golden.options import check_number, check_whole
from fanin.tools.process import each

_FIRST_UNITS, _MOST_UNITS = 4, 32
_EPOCHS_A_CHECK = 10


class _Subnetwork(NamedTuple):
    layers: Layers
    errors: float
    sessions: int


@dataclass(kw_only=True, eq=False, repr=False)
class TreePerceptronClassifier(PerceptronClassifier):
    """Subnetworks train in parallel, each afresh until it succeeds. The kind ``tree-perceptron``.

    It has the parameters of :class:`PerceptronEstimator` and :class:`PerceptronClassifier`, and
    these. ``hidden`` is what a subnetwork starts with, and ``epochs`` are those of one session.

    Parameters
    ----------
    sessions : int
        The most times that a subnetwork is trained. The session with the fewest errors is kept.
    tolerance : float
        A session succeeds if its output is on the wrong side of ½ for at most this share of rows.
    max_hidden : int or None
        After a failure the hidden layer doubles, up to this. None suits a small FPGA.

    Attributes
    ----------
    network_ : Perceptron, in which subnetworks are joined by weights of 0
    sample_ : rows on which the hardware's word lengths are chosen
    hidden_, sessions_, errors_ : each subnetwork's units, sessions run, and share of rows wrong
    """

    sessions: int = 3
    tolerance: float = 0.0
    max_hidden: int | None = None

    _modular: ClassVar[bool] = True
    _patience: ClassVar[float] = 0.4

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        table, targets, weights, outputs = self._table(X, y)
        check_number("tolerance", self.tolerance, most=1)
        units = self._growth(len(table), table.shape[1], outputs)
        check_size([table.shape[1], outputs * units[-1], len(self.classes_)])
        descent = self._descent(len(table), 1)
        rows, scaling = self._scaled(table, targets, weights)
        seed = draw_seed(self.random_state)

        def train(output: int) -> _Subnetwork:
            own = rows._replace(targets=np.where(targets == output, 0.0, -1.0))
            return self._subnetwork(descent, own, units, np.random.default_rng([seed, output]))

        with progress.step("Training", outputs) as advance, one_blas_thread():
            trained = each(train, range(outputs), advance)
        hidden, output = zip(*(part.layers.weights for part in trained), strict=True)
        biases = zip(*(part.layers.biases for part in trained), strict=True)
        joined = np.hstack(hidden), linalg.block_diag(*output)
        self._keep(Layers(joined, tuple(map(np.concatenate, biases))), scaling)
        self.hidden_ = np.array([len(part) for part in output])
        self.sessions_ = np.array([part.sessions for part in trained])
        self.errors_ = np.array([part.errors for part in trained])
        return self

    def _growth(self, rows: int, features: int, outputs: int) -> list[int]:
        """The hidden units of each session."""
        check_whole("sessions", self.sessions, 1, 10_000)
        check_whole("max_hidden", self.max_hidden, 1, MAX_WEIGHTS, optional=True)
        affordable = USUAL_WEIGHTS // (outputs * (features + 1))
        usual = max(min(affordable, math.isqrt(rows // outputs), _MOST_UNITS), 1)
        given = self._one_hidden()
        most = int(self.max_hidden or max(usual, given or min(_FIRST_UNITS, affordable)))
        units = [given or min(_FIRST_UNITS, most)]
        if units[0] > most:
            raise InputError(f"max_hidden must be at least hidden, {units[0]}, not {most}")
        while len(units) < self.sessions:
            units.append(min(2 * units[-1], most))
        return units

    def _subnetwork(
        self, descent: Descent, rows: Rows, units: list[int], rng: np.random.Generator
    ) -> _Subnetwork:
        # Adam's schedule is made for its whole length, so only plain descent stops on success.
        every = descent.epochs if descent.rules.adam else _EPOCHS_A_CHECK
        sessions: list[tuple[float, Layers]] = []
        for hidden in units:
            for done, layers in descent.stages([rows.inputs.shape[1], hidden, 1], rows, rng, every):
                if not done:
                    continue
                wrong = np.abs(descent.misses(layers, rows)).ravel() >= 0.5
                errors = float(rows.weights @ wrong / len(wrong))
                if errors <= self.tolerance:
                    return _Subnetwork(layers, errors, len(sessions) + 1)
            sessions.append((errors, layers))
        errors, layers = min(sessions, key=lambda session: session[0])
        return _Subnetwork(layers, errors, len(sessions))


def critical_ratio(relative_time: float, outputs: int, *, parallel: int = 1) -> float:
    """How much likelier than an MLP a subnetwork must be to converge, for the tree to be quicker.

    This is θ = β N_o / N of the thesis's equations 4.1 and 4.2. ``relative_time`` (β) is a
    subnetwork's session over the MLP's, and ``parallel`` (N) of the ``outputs`` train at once.
    """
    check_number("relative_time", relative_time, above=True)
    check_whole("outputs", outputs, 1, MAX_WEIGHTS)
    check_whole("parallel", parallel, 1, outputs)
    return relative_time * outputs / parallel
