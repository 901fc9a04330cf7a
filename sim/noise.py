"""Faults on a serial line."""

from collections import Counter

import numpy as np

from fanin.errors import InputError

_KINDS = ("lost", "corrupt", "doubled")


class Noise:
    """Each byte is lost, corrupt or doubled with the chance ``rate``. ``faults`` counts them."""

    def __init__(self, rate: float, seed: int | list[int]) -> None:
        if not 0 <= rate <= 1:
            raise InputError(f"--faults is a chance for each byte, from 0 to 1, not {rate}")
        self.rate, self.faults = rate, Counter[str]()
        self._rng = np.random.default_rng(seed)

    def __call__(self, data: bytes) -> bytes:
        if not self.rate:
            return data
        damaged = bytearray(data)
        for at in np.flatnonzero(self._rng.random(len(data)) < self.rate)[::-1]:
            kind, byte = self._rng.integers(len(_KINDS)), data[at]
            damaged[at : at + 1] = ([], [byte ^ self._rng.integers(1, 256)], [byte, byte])[kind]
            self.faults[_KINDS[kind]] += 1
        return bytes(damaged)
