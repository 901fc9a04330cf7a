"""A HyperNet in float64: its structure and its forward pass."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.hypernet import cubes
from fanin.golden.mlp.network import ACTIVATIONS

sigmoid = ACTIVATIONS["logistic"]


@dataclass(frozen=True, eq=False)
class Layer:
    """Multi-cube units. ``inputs`` is units × subunits × n, and ``sites`` is … × 2ⁿ.

    A subunit's input ``c`` goes with bit ``c`` of a site's address.
    """

    inputs: Integers
    sites: Floats

    def __post_init__(self) -> None:
        shape = self.inputs.shape
        if len(shape) != 3 or 0 in shape or self.sites.shape != (*shape[:2], 1 << shape[2]):
            raise InputError(f"Inputs of shape {shape} cannot address sites of {self.sites.shape}")

    @property
    def units(self) -> int:
        return int(self.inputs.shape[0])

    @property
    def subunits(self) -> int:
        return int(self.inputs.shape[1])

    @property
    def tuple_size(self) -> int:
        return int(self.inputs.shape[2])

    def activations(self, z: Floats) -> Floats:
        """a, the mean of a unit's subunits. Both it and ``z`` have a column for each row."""
        return cubes.responses(z, self.inputs, self.sites) / self.subunits


@dataclass(frozen=True, eq=False)
class HyperNet:
    """Two layers on ``z = clip((x − low) / span, 0, 1)``. A unit gives σ(a / ``rho``).

    The scores are the output layer's a / ρ: squashing them would change no winner, and would make
    ties. ``z`` has a column for each row of ``x``.
    """

    low: Floats
    span: Floats
    hidden: Layer
    output: Layer
    rho: float

    def __post_init__(self) -> None:
        if not (self.low.ndim == 1 and self.low.shape == self.span.shape and self.span.min() > 0):
            raise InputError("Each feature needs a least value, and a span above 0")
        for layer, sources in (self.hidden, len(self.low)), (self.output, self.hidden.units):
            if not 0 <= layer.inputs.min() <= layer.inputs.max() < sources:
                raise InputError(f"A subunit reads an input that is not among its {sources}")
        arrays = self.low, self.span, self.hidden.sites, self.output.sites
        if not (0 < self.rho < math.inf and all(np.isfinite(array).all() for array in arrays)):
            raise InputError("A HyperNet's parameters must be finite, and rho above 0")

    @property
    def sites(self) -> Floats:
        """Every site value in one vector, the hidden layer's first."""
        return np.concatenate([self.hidden.sites.ravel(), self.output.sites.ravel()])

    def with_sites(self, sites: Floats) -> Self:
        hidden, output = (
            Layer(layer.inputs, own.reshape(layer.sites.shape))
            for layer, own in zip(
                (self.hidden, self.output), np.split(sites, [self.hidden.sites.size]), strict=True
            )
        )
        return replace(self, hidden=hidden, output=output)

    def z(self, X: NDArray[Any]) -> Floats:
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(np.clip((X - self.low) / self.span, 0, 1).T)

    def forward(self, z: Floats) -> tuple[Floats, Floats]:
        """The hidden units' outputs, and the scores."""
        y = sigmoid(self.hidden.activations(z) / self.rho)
        return y, self.output.activations(y) / self.rho

    def scores(self, X: NDArray[Any]) -> Floats:
        """Rows × classes."""
        return self.forward(self.z(X))[1].T


def wired(
    rng: np.random.Generator, sources: Integers, units: int, subunits: int, tuple_size: int
) -> Layer:
    """A layer with sites of 0, whose subunits each read different ``sources``, drawn at random.

    A unit reads a source again only once it has read them all. If it has too few inputs for that,
    it takes those that earlier units read least.
    """
    inputs = np.empty((units, subunits, tuple_size), np.int64)
    reads, cover = np.zeros(len(sources)), -(-len(sources) // tuple_size)
    for unit in inputs:
        for first in range(0, subunits, cover):
            part = unit[first : first + cover]
            chosen = np.argsort(reads + rng.random(len(sources)))[: part.size]
            reads[chosen] += 1
            part[:] = np.resize(sources[rng.permutation(chosen)], part.shape)
    return Layer(inputs, np.zeros((units, subunits, 1 << tuple_size)))


def randomised(network: HyperNet, rng: np.random.Generator) -> HyperNet:
    """With sites uniform within ±ρ√I, so that a / ρ starts with one spread whatever I is."""
    sites = [
        rng.uniform(-1, 1, layer.sites.size) * network.rho * math.sqrt(layer.subunits)
        for layer in (network.hidden, network.output)
    ]
    return network.with_sites(np.concatenate(sites))
