"""Co-simulation of a board's top through its serial pins."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.design import OUTPUT, Behaviour, Design, Golden, Ports, Response, Stimulus
from fanin.hdl.link import Link
from fanin.sim import build
from fanin.sim.bench import Bench, Block
from fanin.sim.engine import Traffic
from fanin.sim.simulation import Simulator

BYTES = Stream.of([Field("byte", 8)])

_CYCLES = 500_000
_LEAST_ROWS, _MOST_ROWS = 8, 256


class _OverLink(Behaviour):
    """A design as its host sees it. The state is the design's."""

    def __init__(self, design: Design, link: Link) -> None:
        self._design, self._link = design, link

    def initial_state(self) -> Any:
        return self._design.initial_state()

    def run(self, state: Any, beats: Beats) -> tuple[Any, Response]:
        requests = beats.reshape(-1, self._link.request_bytes)
        state, response = self._design.run(state, self._link.decode(requests))
        return state, {OUTPUT: response[OUTPUT].reshape(-1, 1)}

    def golden(self, state: Any, values: NDArray[Any]) -> Mapping[str, Golden]:
        """The replies to whole beats, which differ if the link leaves out a bit that matters."""
        _, response = self._design.run(state, self._design.encode(values).beats)
        return {OUTPUT: Golden(response[OUTPUT].reshape(-1, 1).astype(np.float64))}


def pins_bench(
    design: Design, link: Link, sources: Mapping[str, str], *, baud_error: float = 0.0
) -> Bench:
    """A bench whose beats are the bytes on the line. ``sources`` hold the top and the core."""
    bit_time = round(256 * link.clock_hz / (link.baud * (1 + baud_error)))
    host = f"`define BIT_TIME {bit_time}\n{build.source('serial_host.sv')}"
    byte_time = 11 * link.divisor
    return Bench(
        Simulator({**sources, "serial_host.sv": host}, "serial_host", Ports(BYTES, BYTES)),
        _OverLink(design, link),
        latency=design.latency + 2 * byte_time,
        interval=byte_time,
        exact_timing=False,
        pause=design.pause,
    )


def requests(design: Design, link: Link, values: NDArray[Any] | None, seed: int) -> Iterator[Block]:
    """Some of the user's rows and some random ones, as many as a short simulation can carry."""
    cycles = 10 * link.divisor * max(link.request_bytes, link.reply_bytes)
    count = int(np.clip(_CYCLES // cycles, _LEAST_ROWS, _MOST_ROWS))
    rng = np.random.default_rng(seed)
    if design.frame:
        yield from _frame(
            design, link, design.random_values(rng, 1) if values is None else values, count
        )
        return
    count //= 2 if design.commands else 1
    parts = {}
    if values is not None:
        parts["data"] = values[np.sort(rng.permutation(len(values))[: count // 2])]
    parts["random"] = design.random_values(rng, count - sum(map(len, parts.values())))
    for aim, rows in parts.items():
        # A host may send without a pause only if the replies can keep up.
        for group in [rows] if link.request_bytes > link.reply_bytes else rows[:, None]:
            sent = link.encode(design.encode(group).beats).reshape(-1, 1)
            traffic = Traffic(source_stall=0.9 if aim == "random" else 0)
            yield Block(aim, Stimulus(sent, group), traffic)
    # A command may hold the core for longer than a byte takes, so each waits for its reply.
    for beat in design.random_stimulus(rng, count).beats if design.commands else ():
        yield Block("commands", Stimulus(link.encode(beat[None]).reshape(-1, 1)))


def _frame(design: Design, link: Link, values: NDArray[Any], count: int) -> Iterator[Block]:
    """A frame up to its first reply, and then ``count`` pixels that each wait for theirs."""
    sent = link.encode(design.encode(next(design.batches(values))).beats)
    end = min(design.lead + count, math.prod(design.frame or ()))
    for group in np.split(sent[:end], range(design.lead, end)):
        yield Block("the start of a frame", Stimulus(group.reshape(-1, 1)))
