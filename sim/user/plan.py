"""What is sent to a user's circuit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from fanin.errors import InputError
from fanin.hdl.beats import Beats
from fanin.hdl.design import Stimulus
from fanin.sim.bench import Block
from fanin.sim.engine import FULL_RATE, Traffic
from fanin.sim.plan import STALLS
from fanin.sim.user.layout import Layout
from fanin.sim.user.rows import Rows, Table

_LEAST_ROWS = 256
_LONGEST_PACKET = 16
_RESETS = 12


def check_count(name: str, value: object, least: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) < 2**27):
        raise InputError(f"{name} is a whole number from {least} to {2**27 - 1}, not {value!r}")


@dataclass(frozen=True, eq=False)
class Plan:
    """The user's ``own`` rows, corner cases and random ones; then stalls and resets.

    With no ``vectors``, only those rows are sent, since no others may be legal.
    """

    layout: Layout
    own: Table | None
    vectors: int
    packet: int | None
    resets: bool
    sink_stalls: bool
    seed: int

    def __post_init__(self) -> None:
        check_count(
            "Without values, vectors" if self.own is None else "vectors",
            self.vectors,
            int(self.own is None),
        )
        if self.packet is not None:
            check_count("packet", self.packet, 1)
            if self.own is not None and len(self.own) % self.packet:
                raise InputError(
                    f"values must be whole packets of {self.packet} rows, not {len(self.own)} rows"
                )

    def blocks(self) -> Iterator[Block]:
        """Each begins after a reset, if there are any."""
        for block in self._blocks(np.random.default_rng(self.seed)):
            if not self.sink_stalls:
                block = replace(
                    block, traffic=replace(block.traffic, sink_stall=0, sink_waits=False)
                )
            yield block
            if self.resets and not block.traffic.then_reset:
                yield Block(block.aim, Stimulus(block.stimulus.beats[:0]), Traffic(then_reset=True))

    def _blocks(self, rng: np.random.Generator) -> Iterator[Block]:
        rows, packet = Rows(self.layout, rng), self.packet or 1
        own = (
            None if self.own is None else self._beats(self.own, rng, ends=bool(self.layout.hidden))
        )

        def filled(table: Table) -> Beats:
            # np.convolve, for one, misbehaves on a stream that is shorter than its kernel.
            length = -(-max(len(table), _LEAST_ROWS) // packet) * packet
            return self._beats(np.vstack([table, rows.random(length - len(table))]), rng)

        def some(count: int) -> Beats:
            return own if own is not None and not self.vectors else filled(rows.random(count))

        def block(aim: str, beats: Beats, traffic: Traffic = FULL_RATE) -> Block:
            return Block(aim, Stimulus(beats), traffic)

        if own is not None:
            yield block("values", own)
        if self.vectors:
            for aim, table in rows.corners(max(self.vectors, _LEAST_ROWS)):
                yield block(aim, filled(table))
        # With no reset between them, each block would have the reference go over all before it.
        batch = -(-rows.batch // packet) * packet if self.resets else max(self.vectors, 1)
        for first in range(0, self.vectors, batch):
            yield block("random", some(min(batch, self.vectors - first)))
        for traffic in STALLS:
            # These are long, so that a deep queue fills.
            yield block("under stalls", some(min(self.vectors // 12, rows.batch)), traffic)
        for attempt in range(_RESETS * self.resets):
            beats = some(0)
            cut = Stimulus(beats[: rng.integers(1, len(beats) + 1)], beats)
            traffic = Traffic(sink_stall=0.3 * (attempt % 4), then_reset=True)
            yield Block("around resets", cut, traffic)
            yield block("around resets", some(0), STALLS[attempt % len(STALLS)])

    def _beats(self, table: Table, rng: np.random.Generator, *, ends: bool = True) -> Beats:
        """If ``ends``, the rows are marked off into packets, of which the last is whole too."""
        if ends and self.layout.last is not None:
            low, high = (self.packet, self.packet) if self.packet else (1, _LONGEST_PACKET)
            stops = np.cumsum(rng.integers(low, high + 1, size=len(table)))
            table = table.copy()
            table[:, self.layout.last] = 0
            table[stops.clip(max=len(table)) - 1, self.layout.last] = 1
        return self.layout.stream.pack(table)
