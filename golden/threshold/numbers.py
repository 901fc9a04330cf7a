"""Whole numbers of any size in arrays: int64 where that holds them, and else Python's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def number_type(bits: int) -> type:
    """The type of array for numbers of this many bits, with room to add two of them."""
    return np.int64 if bits <= 62 else object


def binary_digits(values: NDArray[Any], width: int) -> NDArray[np.uint8]:
    """The bits of each row's values side by side, each lowest first and in two's complement."""
    if values.dtype == object:
        size, mask = -(-width // 8), (1 << width) - 1
        raw = b"".join([(value & mask).to_bytes(size, "little") for value in values.flat])
        octets = np.frombuffer(raw, np.uint8)
    else:
        size, octets = 8, np.ascontiguousarray(values, "<i8").view(np.uint8)
    bits = np.unpackbits(octets.reshape(-1, size), axis=1, count=width, bitorder="little")
    return bits.reshape(len(values), values.shape[1] * width)


def random_numbers(rng: np.random.Generator, bits: int, count: int) -> NDArray[Any]:
    """Unsigned numbers, spread evenly."""
    if number_type(bits) is not object:
        return rng.integers(1 << bits, size=count)
    size, spare = -(-bits // 8), -bits % 8
    raw = rng.bytes(size * count)
    numbers = [int.from_bytes(raw[at : at + size]) >> spare for at in range(0, len(raw), size)]
    return np.array(numbers, object)


def near(rng: np.random.Generator, numbers: NDArray[Any], bits: int) -> NDArray[Any]:
    """Unsigned ``numbers``, each made random below a random place.

    Two wholly random numbers differ within their top few bits, and so would test only those.
    """
    places = rng.integers(bits + 1, size=len(numbers)).astype(numbers.dtype)
    result: NDArray[Any] = numbers ^ random_numbers(rng, bits, len(numbers)) >> places
    return result


def first_differences(rng: np.random.Generator, numbers: NDArray[Any], bits: int) -> NDArray[Any]:
    """For each of ``numbers`` and each bit, five numbers that first differ from it at that bit.

    Below it they agree, disagree, are all zeros, are all ones, and are random.
    """
    flips = np.array([1 << place for place in range(bits)], numbers.dtype)
    below, top = flips - 1, numbers[:, None] ^ flips
    noise = random_numbers(rng, bits, top.size).reshape(top.shape) & below
    variants = [top, top ^ below, top & ~below, top | below, top ^ noise]
    return np.stack(variants, axis=2).reshape(len(numbers), -1)
