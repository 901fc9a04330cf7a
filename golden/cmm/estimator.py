"""A matrix memory as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fanin.golden.arrays import Floats, Integers
from fanin.golden.cmm.index import Index, Record
from fanin.golden.cmm.matrix import COLUMNS, ROWS, Matrix, usual_lines


class MatrixMemory(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Stores rows of text and numbers in a correlation matrix, and finds them by any of those.
    A cell that is None, NaN or "" has no value, so that a query does not ask about it. Records are
    numbered from 0, in the order in which they were stored.

    Parameters
    ----------
    rows : int
        Of the matrix. Each of a record's values sets some of them.
    columns : int
        Of the matrix, and so the bits of a record's code.
    lines : int or None
        The most rows that a record sets. None is 24 or one for each attribute, whichever is more,
        and at most ``rows``.
    winners : int or None
        l, the set bits of a record's code. None is log₂ of the ``columns``, rounded down.

    Attributes
    ----------
    index_ : Index, which has the matrix and the records
    """

    def __init__(
        self,
        *,
        rows: int = ROWS,
        columns: int = COLUMNS,
        lines: int | None = None,
        winners: int | None = None,
    ) -> None:
        self.rows, self.columns, self.lines, self.winners = rows, columns, lines, winners

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store each row of ``X`` in an empty matrix."""
        records = self._records(X, reset=True)
        count = self.n_features_in_
        lines = usual_lines(self.rows, count) if self.lines is None else self.lines
        matrix = Matrix.empty(self.rows, self.columns, lines, self.winners)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(count)])
        self.index_ = Index(matrix, tuple(map(str, names))).stored(records)
        self._n_features_out = matrix.columns
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Store more rows."""
        if not hasattr(self, "index_"):
            return self.fit(X)
        self.index_ = self.index_.stored(self._records(X))
        return self

    def transform(self, X: Any) -> Floats:
        """The code that L-max recalls for each row, as 0 or 1 for each column."""
        queries = self._records(X)
        return self.index_.matrix.recall(self.index_.cues(queries))[1].astype(np.float64)

    def query(self, X: Any, *, nearest: bool = False) -> list[Integers]:
        """For each row, the numbers of the records that have all of its values.

        With ``nearest``, they are those among the recalled records that have the most of them.
        """
        queries = self._records(X)
        recalled = self.index_.matrix.recall(self.index_.cues(queries))
        return [
            self.index_.search(query, level, code, nearest=nearest).numbers
            for query, level, code in zip(queries, *recalled, strict=True)
        ]

    def _records(self, X: Any, *, reset: bool = False) -> list[Record]:
        if not reset:
            check_is_fitted(self)
        # As one array of numbers, a long integer would be rounded to suit the floats beside it.
        if hasattr(X, "iloc"):
            X = X.astype(str)
        elif isinstance(X, list | tuple):
            X = np.array(X, object)
        cells = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        return [tuple(map(_text, row)) for row in cells]


def _text(cell: Any) -> str:
    gap = cell is None or (isinstance(cell, float | np.floating) and not np.isfinite(cell))
    return "" if gap else str(cell)
