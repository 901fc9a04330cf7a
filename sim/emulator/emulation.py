"""The emulator as a bench's engine."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from fanin.hdl.beats import Beats
from fanin.hdl.design import Ports
from fanin.sim.emulator.lanes import MOST_LANES, Compiled, Lanes
from fanin.sim.engine import FULL_RATE, Limits, Outcome, Traffic

# A stream this long fills any pipeline that it is worth spreading over lanes.
_LEAST_RUN = 8


class Emulation:
    """A block runs in a thread, so that the caller can work out the next."""

    def __init__(self, lanes: Lanes, most: int, pool: ThreadPoolExecutor) -> None:
        self.lanes, self._most, self._pool = lanes, most, pool
        self._running: Future[Outcome] = Future()

    def send(self, beats: Beats, traffic: Traffic, expected: Sequence[int]) -> None:
        lanes = min(max(len(beats) // _LEAST_RUN, 1), self._most) if traffic == FULL_RATE else 1
        self._running = self._pool.submit(self.lanes.deal, beats, traffic, expected, lanes)

    def receive(self) -> Outcome:
        return self._running.result()


@dataclass(frozen=True, eq=False)
class Emulator:
    """If beats are ``independent``, each with one answer and no state, they spread over lanes."""

    compiled: Compiled
    independent: bool

    @property
    def ports(self) -> Ports:
        return self.compiled.ports

    @contextlib.contextmanager
    def start(self, limits: Limits) -> Iterator[Emulation]:
        most = MOST_LANES if self.independent else 1
        with ThreadPoolExecutor(1) as pool:
            yield Emulation(Lanes(self.compiled, most, limits), most, pool)
