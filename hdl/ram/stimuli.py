"""Commands aimed at what can go wrong in a core that learns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Integers
from fanin.hdl.design import Stimulus
from fanin.hdl.ram.sequencer import CODE_BITS, Code
from fanin.hdl.stimuli import FeatureStimuli

if TYPE_CHECKING:
    from fanin.hdl.ram.design import RamDesign

_LEARNT = 2048
_ROUNDS = 12
_BURST, _BURSTS = 8, 32


class Exercises:
    def __init__(self, design: RamDesign) -> None:
        self._design = design
        self._addressing = design.network.addressing
        self.rows = FeatureStimuli(self._addressing.quantisers, design.batch_rows)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        features, codes = self._design.generator.edges
        return self.rows.corners(
            rng, features, self.rows.values(codes, features).astype(np.float64)
        )

    def directed(self, rng: np.random.Generator) -> Iterator[tuple[str, Stimulus]]:
        design = self._design
        yield "learning", self._lesson(rng, self.rows.random(rng, _LEARNT), 1.0)
        for _ in range(_ROUNDS):
            # In empty tables every update shows, even that of a binary node.
            rows = self._bursts(rng, _BURSTS)
            yield "clears", design.clear()
            yield "back to back", self._lesson(rng, rows, 0.7)
            yield "read back", design.read(*self._entries(rows))
        for _ in range(_ROUNDS):
            rows = self._bursts(rng, 4)
            entries = self._entries(rows)
            yield "saturation", design.load(*entries, design.brims(rng, len(entries[0])))
            yield "saturation", self._lesson(rng, np.tile(rows, (2, 1)), 0.9)
            yield "read back", design.read(*entries)
        for _ in range(_ROUNDS):
            rows = self.rows.random(rng, _BURST * _BURSTS)
            entries = self._entries(rows)
            yield "random tables", design.load(*entries, self._words(rng, len(entries[0])))
            yield "random tables", design.encode(rows)
        yield "mixed commands", self.mixed(rng, _LEARNT)

    def _words(self, rng: np.random.Generator, count: int) -> Integers:
        """Random bits, with each field zero at a rate of its own, so that sums take every size."""
        widths = np.array([field.width for field in self._design.word])
        kept = rng.random((count, len(widths))) < 1.5 * rng.random(len(widths))
        return np.asarray(rng.integers(1 << widths, size=kept.shape) * kept)

    def _lesson(self, rng: np.random.Generator, rows: NDArray[Any], share: float) -> Stimulus:
        targets = self._design.random_targets(rng, len(rows))
        return self._design.teach(rows, targets, rng.random(len(rows)) < share)

    def _bursts(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """Runs of a few rows in any order, so that an address recurs at every short distance."""
        picks = rng.integers(rng.integers(1, 4, size=(count, 1)), size=(count, _BURST))
        picks += 3 * np.arange(count)[:, None]
        return np.take(self.rows.random(rng, 3 * count), picks.ravel(), axis=0)

    def _entries(self, rows: NDArray[Any]) -> tuple[Integers, Integers]:
        """The nodes and addresses that ``rows`` touch."""
        depth = self._design.tables.depth
        places = (
            self._addressing.addresses(rows) + depth * np.arange(self._addressing.nodes)[:, None]
        )
        return np.divmod(np.unique(places), depth)

    def mixed(self, rng: np.random.Generator, count: int) -> Stimulus:
        """Every command, on few enough entries that they meet, and some beats of random bits."""
        design, sink = self._design, self._design.ports.input
        rows = self._bursts(rng, count // _BURST + 1)[:count]
        beats = self._lesson(rng, rows, 0.6).beats
        nodes = rng.integers(self._addressing.nodes, size=count // _BURST + 1).repeat(_BURST)[
            :count
        ]
        entries = nodes, self._addressing.addresses(rows)[nodes, np.arange(count)]
        codes = rng.integers(1 << CODE_BITS, size=count)
        # A clear is slow, and wipes out the evidence.
        codes[(codes == Code.CLEAR) & (rng.random(count) > 8 / count)] = Code.LOAD
        noise = rng.integers(256, size=beats.shape, dtype=np.uint8)
        noise[:, -1] = codes
        others = [
            design.read(*entries).beats,
            design.load(*entries, design.brims(rng, count)).beats,
            noise[:, : sink.beat_bytes],
        ]
        choices = rng.choice(4, size=count, p=(0.55, 0.15, 0.1, 0.2))
        beats = np.stack([beats, *others])[choices, np.arange(count)]
        return Stimulus(beats, cycles=design.cycles(beats))
