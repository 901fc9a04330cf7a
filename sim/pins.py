"""Co-simulation of a board's top through its serial pins, by the host that a real board has."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import LinkError
from fanin.hdl.beats import Beats
from fanin.hdl.design import OUTPUT, Behaviour, Design, Golden, Ports, Response, Stimulus
from fanin.hdl.link import Link
from fanin.hdl.link.session import Session
from fanin.sim.bench import Bench, Block
from fanin.sim.engine import Limits, Outcome, Traffic
from fanin.sim.line import SimulatedLine, simulated_line

_CYCLES = 500_000
_LEAST_ROWS, _MOST_ROWS = 8, 256


class _AtPorts(Behaviour):
    """A design without its probes."""

    def __init__(self, design: Design) -> None:
        self._design = design

    def initial_state(self) -> Any:
        return self._design.initial_state()

    def run(self, state: Any, beats: Beats) -> tuple[Any, Response]:
        state, response = self._design.run(state, beats)
        return state, {OUTPUT: response[OUTPUT]}

    def golden(self, state: Any, values: Any) -> Mapping[str, Golden]:
        return {OUTPUT: self._design.golden(state, values)[OUTPUT]}


def session_on(line: SimulatedLine, link: Link, delay: float = 0.0) -> Session:
    """A session that has been greeted by the top of ``link``, whose self-test has passed."""
    retry = link.quiet_seconds + delay
    session = Session(line, retry=retry, patience=8 * retry)
    greeting = session.open(link.start_seconds + retry)
    if greeting is None:
        raise LinkError("The top sent no greeting")
    if greeting.identity != link.identity:
        raise LinkError("The top states the digest of another design")
    if not (greeting.passed and line.led):
        raise LinkError("The top's self-test failed, or did not light the LED")
    return session


@dataclass(frozen=True)
class LineUse:
    """Shares of the time, in the direction that has more to carry, and the beats in a second."""

    busy: float
    payload: float
    beats_per_second: float


def line_use(link: Link, sources: Mapping[str, str], beats: Beats, delay: float = 0.0) -> LineUse:
    """Exchange ``beats`` with a host whose bytes set off ``delay`` seconds after it sends them."""
    data, count = link.codec.encode(beats), len(beats) * link.codec.reply_bytes
    with simulated_line(link, sources, delay=delay) as line:
        session = session_on(line, link, delay)
        started, sent, heard = line.now(), line.sent, line.heard
        session.exchange(data, count)
        seconds = line.now() - started
        carried = line.sent - line.queued - sent if len(data) >= count else line.heard - heard
    room = seconds * link.baud / 10
    return LineUse(carried / room, max(len(data), count) / room, len(beats) / seconds)


class _Host:
    """A clean line should need no repair, so here one is a failure."""

    def __init__(self, line: SimulatedLine, link: Link) -> None:
        self._line, self._link = line, link
        self._session: Session | None = None

    def send(self, beats: Beats, traffic: Traffic, expected: Sequence[int]) -> None:
        self._block = beats, expected[0]

    def receive(self) -> Outcome:
        (beats, count), codec, fault = self._block, self._link.codec, None
        started, replies = self._line.cycles, b""
        try:
            self._session = self._session or session_on(self._line, self._link)
            replies = self._session.exchange(codec.encode(beats), count * codec.reply_bytes)
            if self._session.repairs:
                fault = "Frames were damaged or lost on a line that has no noise"
        except LinkError as error:
            fault = str(error).rstrip(".")
        got, now = codec.replies(replies), self._line.cycles
        times = {OUTPUT: np.full(len(got), now)}
        return Outcome({OUTPUT: got}, times, len(beats), started, now, now, 0, fault)


@dataclass(frozen=True, eq=False)
class _Pins:
    link: Link
    sources: Mapping[str, str]
    baud_error: float

    @property
    def ports(self) -> Ports:
        return replace(self.link.codec.ports, probes={})

    @contextlib.contextmanager
    def start(self, limits: Limits) -> Iterator[_Host]:
        with simulated_line(self.link, self.sources, baud_error=self.baud_error) as line:
            yield _Host(line, self.link)


def pins_bench(
    design: Design, link: Link, sources: Mapping[str, str], *, baud_error: float = 0.0
) -> Bench:
    """A bench that reaches the core over the link. ``sources`` hold the top and the core."""
    engine = _Pins(link, sources, baud_error)
    return Bench(engine, _AtPorts(design), design.latency, exact_timing=False)


def requests(design: Design, link: Link, values: NDArray[Any] | None, seed: int) -> Iterator[Block]:
    """Some of the user's rows and some random ones, as many as a short simulation can carry."""
    cycles = 10 * link.clock_hz / link.baud * max(link.request_bytes, link.codec.reply_bytes)
    count = int(np.clip(_CYCLES // cycles, _LEAST_ROWS, _MOST_ROWS))
    rng = np.random.default_rng(seed)
    if design.frame:
        rows = design.random_values(rng, 1) if values is None else values
        end = min(design.lead + count, math.prod(design.frame))
        beats = design.encode(next(design.batches(rows))).beats
        yield Block("the start of a frame", Stimulus(beats[:end]))
        return
    count //= 2 if design.commands else 1
    if values is not None:
        values = values[np.sort(rng.permutation(len(values))[: count // 2])]
        yield Block("data", design.encode(values))
    rest = count - (0 if values is None else len(values))
    yield Block("random", design.encode(design.random_values(rng, rest)))
    if design.commands:
        yield Block("commands", design.random_stimulus(rng, count))
