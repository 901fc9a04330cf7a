"""Rows of raw values for a design that compares features with thresholds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers
from fanin.golden.quantiser import Quantiser
from fanin.golden.threshold.numbers import near

_CHANCE_BITS = 10
_ROWS_PER_PLACE = 128
_MOST_DIFFERENCES = 2**16


class FeatureStimuli:
    """``top`` is each feature's largest code. Batches have about ``rows``."""

    def __init__(self, quantisers: Sequence[Quantiser], rows: int) -> None:
        self.rows = rows
        self._offset, self._scale, self.top = np.array(
            [(quantiser.offset, quantiser.scale, quantiser.top) for quantiser in quantisers]
        ).T
        self._bytes = not self._offset.any() and (self._scale == 1).all() and self.top.max() < 256

    def values(self, codes: Integers, features: Any = slice(None)) -> NDArray[Any]:
        """The values of these codes, which are whole rows unless their ``features`` are given."""
        if self._bytes:
            return codes.astype(np.uint8)
        return np.asarray(self._offset[features] + self._scale[features] * codes)

    def random_codes(self, rng: np.random.Generator, count: int) -> Integers:
        words = rng.bit_generator.random_raw((count, len(self.top)))
        codes: Integers = np.asarray(words).view(np.int64) & self.top.astype(np.int64)
        return codes

    def random(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """Values spread evenly over each feature's range; as bytes, where bytes are its codes."""
        shape = (count, len(self.top))
        if self._bytes:
            words = rng.bit_generator.random_raw(count * len(self.top) // 8 + 1)
            noise = np.asarray(words).view(np.uint8)[: count * len(self.top)].reshape(shape)
            noise &= self.top.astype(np.uint8)
            return noise
        values = rng.random(shape)
        values *= self._scale * (self.top + 1)
        values += self._offset
        return values

    def corners(
        self, rng: np.random.Generator, features: Integers, exact: Floats
    ) -> Iterator[tuple[str, Floats]]:
        """Batches with their aims, for comparisons of ``features`` with the values ``exact``."""
        yield "extremes", self.extremes(rng)
        yield from (("thresholds", rows) for rows in self._thresholds(rng, features, exact))
        yield from (("first differences", rows) for rows in self._differences(rng, features, exact))

    def _differences(
        self, rng: np.random.Generator, features: Integers, exact: Floats
    ) -> Iterator[Floats]:
        """Codes that agree with a threshold down to a random bit, in fields too wide for chance."""
        cuts = np.rint((exact - self._offset[features]) / self._scale[features]).astype(np.int64)
        wide = {
            feature: (cuts[features == feature], bits)
            for feature in np.unique(features).tolist()
            if (bits := int(self.top[feature]).bit_length()) > _CHANCE_BITS
        }
        places = max((len(own) * bits for own, bits in wide.values()), default=0)
        count = min(_ROWS_PER_PLACE * places, _MOST_DIFFERENCES)
        for first in range(0, count, self.rows):
            rows = self.random(rng, min(self.rows, count - first))
            for feature, (own, bits) in wide.items():
                rows[:, feature] = self.values(near(rng, rng.choice(own, len(rows)), bits), feature)
            yield rows

    def extremes(self, rng: np.random.Generator) -> Floats:
        """Each end of the range, just outside it and far outside it: all together, then mixed."""
        high = self._offset + self._scale * self.top
        far = np.full_like(high, np.finfo(np.float64).max)
        ends = np.array(
            [self._offset, high, self._offset - self._scale, high + self._scale, -far, far]
        )
        mixed = np.take_along_axis(ends, rng.integers(len(ends), size=(250, len(high))), axis=0)
        return np.concatenate([ends, mixed])

    def _thresholds(
        self, rng: np.random.Generator, features: Integers, exact: Floats
    ) -> Iterator[Floats]:
        """Each threshold, one code either side, and its neighbours in float64 and in float32."""
        with np.errstate(over="ignore"):
            single = exact.astype(np.float32)
        beside = [exact, exact - self._scale[features], exact + self._scale[features], single]
        for direction in (-np.inf, np.inf):
            beside += [np.nextafter(exact, direction), np.nextafter(single, np.float32(direction))]
        values, columns = np.concatenate(beside), np.tile(features, len(beside))
        finite = np.flatnonzero(np.isfinite(values))
        for first in range(0, len(finite), self.rows):
            chosen = finite[first : first + self.rows]
            rows = self.random(rng, len(chosen)).astype(np.float64)
            rows[np.arange(len(chosen)), columns[chosen]] = values[chosen]
            yield rows
