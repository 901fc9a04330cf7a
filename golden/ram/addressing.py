"""The address generator, which gives each node one address for each row."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.golden.arrays import Integers
from fanin.golden.comparisons import check_rows
from fanin.golden.quantiser import Quantiser
from fanin.golden.ram.codes import Addresses, Lattice, RankOrder, Thermometer

MAX_NODES = 4096
MAX_TUPLE_SIZE = 256
MAX_ADDRESS_BITS = 30

Code = Thermometer | Lattice | RankOrder

_BATCH_ADDRESSES = 2**20


@dataclass(frozen=True, eq=False)
class Addressing:
    """An input ``code``, and the linear hash that makes addresses of its tuples.

    A node's address is the exclusive or of ``columns[n]`` for each bit ``n`` of its tuple that is
    1. A tuple that is no longer than an address is that address.
    """

    code: Code
    columns: Integers
    quantisers: tuple[Quantiser, ...]

    def __post_init__(self) -> None:
        if self.nodes > MAX_NODES or self.code.bits > MAX_TUPLE_SIZE:
            raise InputError(
                f"A network has at most {MAX_NODES:,} nodes of {MAX_TUPLE_SIZE} bits, not "
                f"{self.nodes:,} of {self.code.bits:,}"
            )
        if self.columns.shape != (self.code.bits,) or self.columns.min() < 1:
            raise InputError(f"The hash needs {self.code.bits} positive columns")
        if self.address_bits > MAX_ADDRESS_BITS:
            raise InputError(f"An address has at most {MAX_ADDRESS_BITS} bits")
        features = len(self.quantisers)
        if self.code.features.max() >= features:
            raise InputError("The code reads a feature that has no quantiser")
        if isinstance(self.code, Lattice) and (
            {len(self.code.step_bits), len(self.code.cell_bits)} != {features}
        ):
            raise InputError("A lattice needs a step and a cell for each feature")
        if isinstance(self.code, RankOrder) and len(set(self.quantisers)) > 1:
            raise InputError("Features that are ranked must share one quantiser")

    @classmethod
    def hashed(
        cls,
        code: Code,
        quantisers: tuple[Quantiser, ...],
        address_bits: int,
        rng: np.random.Generator,
    ) -> Self:
        """Addresses of at most ``address_bits``.

        The columns are distinct and of odd weight for as long as there are such, so tuples that
        differ in three bits or fewer never share an address. The lightest take the fewest gates.
        """
        columns = [1 << bit for bit in range(address_bits)]
        for weight in itertools.cycle(range(3, address_bits + 1, 2) or [1]):
            if len(columns) >= code.bits:
                break
            choices = itertools.combinations(columns[:address_bits], weight)
            columns += rng.permutation([sum(choice) for choice in choices]).tolist()
        return cls(code, np.array(columns[: code.bits]), quantisers)

    @property
    def nodes(self) -> int:
        return len(self.code.features)

    @property
    def address_bits(self) -> int:
        return int(self.columns.max()).bit_length()

    @property
    def shape(self) -> tuple[int, int]:
        """The nodes, and the entries in each."""
        return self.nodes, 1 << self.address_bits

    @property
    def summary(self) -> str:
        hashed = f", hashed to {self.address_bits}-bit addresses"
        plain = f"{counted(self.nodes, 'node')} on {self.code.summary}"
        return plain + hashed * (self.code.bits > self.address_bits)

    def addresses(self, X: NDArray[Any]) -> Addresses:
        """Nodes × rows, for rows of float64 or of bytes."""
        check_rows(X, np.array([len(self.quantisers) - 1]))
        return self.code.fold(X, self.quantisers, self.columns)

    def batches(self, X: NDArray[Any]) -> Iterator[slice]:
        """The rows in parts whose addresses take little memory."""
        rows = _BATCH_ADDRESSES // max(self.nodes, X.shape[1] // 16)
        return (slice(first, first + rows) for first in range(0, len(X), rows))


def expected_distance(
    hamming: int, *, nodes: int, tuple_size: int, retina: int, repetition: bool
) -> float:
    """The mean number of nodes whose tuples differ, for patterns ``hamming`` bits apart.

    With repetition it is Allinson and Kolcz's equation 26 with its sign put right. Without, it is
    the exact mean that their equation 24 approximates.
    """
    if repetition:
        return nodes * (1 - (1 - hamming / retina) ** tuple_size)
    return nodes * (1 - math.comb(retina - tuple_size, hamming) / math.comb(retina, hamming))
