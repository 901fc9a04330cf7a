"""What a bench asks of whatever runs its circuit: Verilator, or the emulator."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fanin.hdl.beats import Beats
from fanin.hdl.design import Ports


@dataclass(frozen=True)
class Traffic:
    """How a block moves. Stalls are the chance, in each cycle, that a side holds back."""

    source_stall: float = 0.0
    sink_stall: float = 0.0
    #: The sink raises ready only after it has seen valid, as AXI4-Stream lets it.
    sink_waits: bool = False
    #: Reset as soon as the last beat is in, with others still in flight.
    then_reset: bool = False

    @property
    def chances(self) -> tuple[int, int]:
        """The two stalls, out of 256."""
        return min(int(256 * self.source_stall), 240), min(int(256 * self.sink_stall), 240)


FULL_RATE = Traffic()


@dataclass(frozen=True)
class Limits:
    """A block ends after ``drain`` quiet cycles, or is given up after ``patience`` of them."""

    #: The start of the xorshift generator that decides stalls. It must not be 0.
    dice: int
    drain: int
    patience: int


@dataclass(frozen=True, eq=False)
class Outcome:
    """What was seen during one block. Times are cycles since the start."""

    beats: Mapping[str, Beats]
    times: Mapping[str, NDArray[np.int64]]
    sent: int
    first_taken: int
    last_taken: int
    last_active: int
    #: When the output first changed or withdrew while stalled; 0 if it never has.
    unsteady_at: int
    #: Why an engine that speaks a protocol of its own gave up, if it did.
    fault: str | None = None


class Running(Protocol):
    """Each :meth:`send` is followed by one :meth:`receive`."""

    def send(self, beats: Beats, traffic: Traffic, expected: Sequence[int]) -> None:
        """Start a block. ``expected`` is how many beats each watched stream should give."""

    def receive(self) -> Outcome: ...


class Engine(Protocol):
    @property
    def ports(self) -> Ports: ...

    def start(self, limits: Limits) -> AbstractContextManager[Running]: ...
