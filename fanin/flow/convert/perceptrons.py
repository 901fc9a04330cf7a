"""scikit-learn's perceptrons and logistic regression as a golden :class:`Perceptron`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor

from fanin import progress
from fanin.data.table import listed
from fanin.errors import InputError
from fanin.flow.convert.steps import Steps
from fanin.golden.arrays import Floats
from fanin.golden.mlp.network import Perceptron, sample_of

PERCEPTRONS = MLPClassifier, MLPRegressor, LogisticRegression


@dataclass(frozen=True, eq=False)
class FittedPerceptron:
    """What ``MlpDesign.lower`` reads, and the estimator's ``method`` that shows its scores."""

    kind: str
    network_: Perceptron
    classes_: NDArray[Any] | None
    sample_: Floats
    method: str

    @classmethod
    def of(cls, steps: Steps, rows: NDArray[Any]) -> Self:
        final = steps.final
        if isinstance(final, LogisticRegression):
            dense = final.coef_.toarray() if hasattr(final.coef_, "toarray") else final.coef_
            weights, biases = [dense.T], [np.broadcast_to(final.intercept_, len(dense))]
            activation, method = "identity", "decision_function"
        else:
            weights, biases = list(final.coefs_), list(final.intercepts_)
            activation = final.activation
            method = "predict" if isinstance(final, MLPRegressor) else "predict_proba"
            if method == "predict" and final.out_activation_ != "identity":
                raise InputError(f"An MLPRegressor with loss={final.loss!r} cannot be converted")
        classes = None if method == "predict" else final.classes_
        if classes is not None and len(classes) == 2:
            # The one output is the second class's lead over the first.
            weights[-1], biases[-1] = (np.insert(w[-1], 0, 0, axis=-1) for w in (weights, biases))
        layers = (tuple(np.array(each, np.float64) for each in part) for part in (weights, biases))
        network = Perceptron(*steps.scaling(), next(layers), next(layers), activation)
        kind = "mlp-regression" if classes is None else "mlp"
        return cls(kind, network, classes, sample_of(rows), method)

    def answers(self, rows: NDArray[Any]) -> tuple[str, Floats, Floats]:
        """A method of the estimator, what it should give for ``rows``, and the scores."""
        scores = self.network_.scores(rows)
        if self.method == "predict_proba":
            return self.method, softmax(scores, axis=1), scores
        return self.method, scores[:, 1:] if scores.shape[1] == 2 else scores, scores

    def note_constants(self, features: tuple[str, ...]) -> None:
        """Such a column keeps its weights, and its field has no range to go by."""
        low, high = self.sample_[:2]
        stuck = np.flatnonzero((low == high) & self.network_.weights[0].any(axis=1))
        if len(stuck):
            progress.note(
                f"These columns are constant in X, so the core is right only at that value: "
                f"{listed([features[at] for at in stuck])}. If they can vary, add rows that show "
                "how far."
            )
