"""What the learning networks share: tables behind an address generator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Floats
from fanin.golden.ram.addressing import Addressing


@dataclass(frozen=True, eq=False)
class RamNetwork(ABC):
    """Learning changes the tables in place, so :meth:`copy` a network that must stay as it is."""

    #: The fields that are tables. Each begins nodes × entries.
    TABLES: ClassVar[tuple[str, ...]]

    addressing: Addressing

    def __post_init__(self) -> None:
        for name in self.TABLES:
            if (shape := getattr(self, name).shape)[:2] != self.addressing.shape:
                raise InputError(f"The {name} have shape {shape}, not {self.addressing.shape}")

    def copy(self) -> Self:
        return replace(self, **{name: getattr(self, name).copy() for name in self.TABLES})

    def cleared(self) -> Self:
        tables = {name: getattr(self, name) for name in self.TABLES}
        empty: dict[str, Any] = {name: np.zeros(t.shape, t.dtype) for name, t in tables.items()}
        return replace(self, **empty)

    @abstractmethod
    def _step(self, X: NDArray[Any], y: NDArray[Any], learns: Booleans) -> Floats: ...

    def step(self, X: NDArray[Any], y: NDArray[Any], learns: Booleans) -> Floats:
        """The response to each row in turn. Where ``learns``, the row is then learnt as ``y``."""
        parts = self.addressing.batches(X)
        return np.concatenate([self._step(X[rows], y[rows], learns[rows]) for rows in parts])

    def respond(self, X: NDArray[Any]) -> Floats:
        # joblib hands its workers read-only arrays, which a kernel that can write refuses.
        writable = all(getattr(self, name).flags.writeable for name in self.TABLES)
        return (self if writable else self.copy()).step(X, np.zeros(len(X)), np.zeros(len(X), bool))

    def learn(self, X: NDArray[Any], y: NDArray[Any]) -> None:
        self.step(X, y, np.ones(len(X), bool))


@dataclass(frozen=True, eq=False)
class RamRegression(RamNetwork):
    """A target outside ``low`` to ``high`` is learnt as the nearer of the two."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not -1e290 <= self.low <= self.high <= 1e290:
            raise InputError(
                f"The targets' range must ascend within ±1e290, not {self.low:g} to {self.high:g}"
            )
