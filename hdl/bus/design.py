"""The design that wraps another, so that both its ports have the width of a bus."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.ram.room import Tables
from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.bus.core import FIFO_LATENCY, BusCore
from fanin.hdl.bus.gearing import Splitter, beat_count, gather, marked, side_bands, split
from fanin.hdl.design import (
    OUTPUT,
    Command,
    Design,
    Expectation,
    Golden,
    Label,
    Ports,
    Response,
    Stimulus,
)

WIDTHS = (8, 32, 64)

#: The beats of a sample that is not yet whole, and the core's own state.
State = tuple[Beats, Any]

_PACKET_SAMPLES = 64
# The depth of a block RAM. Only the worst case of fast linking would ask for more.
_MOST_SPARE_REPLIES = 256


@dataclass(frozen=True, eq=False)
class BusDesign(Design):
    """``core`` behind ports of ``width`` bits, whose fields are their bytes.

    Its interval, and the cycles of a command, are from one sample to the next. A ``tlast`` ends a
    packet of any number of samples, and comes out at the end of the reply to the last of them.
    """

    kind: ClassVar[str] = "bus"

    core: Design
    width: int

    def __post_init__(self) -> None:
        if not isinstance(self.width, Integral) or self.width not in WIDTHS:
            raise InputError(f"--bus-width is 8, 32 or 64 bits, not {self.width!r}")

    @cached_property
    def samples(self) -> Stream:
        """The core's input, with ``tlast``."""
        return replace(self.core.ports.input, has_last=True)

    @cached_property
    def replies(self) -> Stream:
        """The core's output, with ``tlast``."""
        return replace(self.core.ports.output, has_last=True)

    @cached_property
    def ports(self) -> Ports:
        lanes = [Field(f"byte{lane}", 8) for lane in range(self.width // 8)]
        sink, source = (
            Stream.of(lanes, user_bits=wide.user_bits, has_last=True)
            for wide in (self.samples, self.replies)
        )
        return Ports(sink, source, self.core.ports.probes)

    @property
    def input_beats(self) -> int:
        return beat_count(self.samples, self.ports.input)

    @property
    def output_beats(self) -> int:
        return beat_count(self.replies, self.ports.output)

    @property
    def _pace(self) -> int:
        """The cycles for which a sample holds the busier port."""
        return max(self.input_beats, self.output_beats)

    @property
    def spare_replies(self) -> int:
        """How many replies are stored, to keep the output busy while the core starts again.

        A pipeline that stalls as a whole needs none. One that ends in a queue stops taking samples
        when that fills, and the queue can run dry before the next has come through.
        """
        if self.core.independent or self.output_beats <= self.input_beats:
            return 0
        restart = self.core.latency - self.core.lead + self.input_beats
        return min(restart // self.output_beats + 3, _MOST_SPARE_REPLIES)

    @property
    def _spans_frames(self) -> bool:
        """Whether the first reply may wait on the gaps between a later frame's samples."""
        frame = self.frame
        return frame is not None and self.input_beats > 1 and self.core.lead >= math.prod(frame)

    @property
    def latency(self) -> int:
        slowed = self.core.latency + 1 if self._spans_frames else self.core.lead
        stored = FIFO_LATENCY if self.spare_replies else 0
        return self.core.latency + slowed * (self.input_beats - 1) + stored + Splitter.latency

    @property
    def interval(self) -> int:
        """A pause between frames may overlap with the bus's own work, so that is at most this."""
        own = self.core.interval
        return self._pace + own - 1 if self.frame else max(self._pace, own)

    @property
    def exact_timing(self) -> bool:
        return self.core.exact_timing and not self._spans_frames

    @property
    def lead(self) -> int:
        return self.core.lead * self.input_beats

    @property
    def commands(self) -> Mapping[str, Command]:
        return {
            name: replace(command, cycles=max(command.cycles, self._pace))
            for name, command in self.core.commands.items()
        }

    @property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.core.features

    @property
    def whole_numbers(self) -> bool:  # type: ignore[override]
        return self.core.whole_numbers

    @property
    def frame(self) -> tuple[int, int] | None:
        return self.core.frame

    @property
    def tables(self) -> Tables | None:
        return self.core.tables

    @property
    def class_labels(self) -> tuple[Label, ...] | None:
        return self.core.class_labels

    @property
    def batch_rows(self) -> int:
        return self.core.batch_rows

    @property
    def summary(self) -> str:
        return f"{self.core.summary}; on a bus of {self.width} bits"

    def check_simulable(self) -> None:
        self.core.check_simulable()

    def component(self) -> BusCore:
        return BusCore(self)

    def initial_state(self) -> State:
        return np.zeros((0, self.ports.input.beat_bytes), np.uint8), self.core.initial_state()

    def after_reset(self, state: State) -> State:
        return state[0][:0], self.core.after_reset(state[1])

    def run(self, state: State, beats: Beats) -> tuple[State, Response]:
        state, expectation = self.expect(state, Stimulus(beats))
        return state, expectation.exact

    def expect(self, state: State, stimulus: Stimulus) -> tuple[State, Expectation]:
        begun, inner = state
        sink, source, video = self.core.ports.input, self.core.ports.output, bool(self.frame)
        beats = np.concatenate([begun, stimulus.beats])
        samples, left = gather(self.samples, self.ports.input, beats, video=video)
        user, last = side_bands(self.samples, samples)
        given = samples if video else marked(sink, samples, user, 0)
        if not len(given):
            watched = self.ports.watched.items()
            nothing = {name: np.zeros((0, each.beat_bytes), np.uint8) for name, each in watched}
            return (left, inner), Expectation(nothing, {})
        values = None if len(begun) else stimulus.values
        inner, wanted = self.core.expect(inner, Stimulus(given, values))
        answers = wanted.exact[OUTPUT]
        replies = answers if video else marked(self.replies, answers, 0, last)
        output = split(self.replies, self.ports.output, replies)
        golden = dict(wanted.golden)
        if OUTPUT in golden:
            golden[OUTPUT] = self._in_bytes(golden[OUTPUT], source.values(answers), output)
        return (left, inner), Expectation({**wanted.exact, OUTPUT: output}, golden)

    def _in_bytes(self, golden: Golden, exact: NDArray[np.float64], output: Beats) -> Golden:
        """A field may lie across beats, where no bound applies to its parts.

        So the bytes must be those of the integer design, and none will do if that is out of bounds.
        """
        within = (np.abs(exact - golden.values) <= golden.bound).all(axis=1)
        lanes = output[:, : self.width // 8]
        return Golden(np.where(within.repeat(self.output_beats)[:, None], lanes, np.nan))

    def carry(self, stimulus: Stimulus, ends: NDArray[np.bool_] | None = None) -> Stimulus:
        """A stimulus for the core, on the bus: as one packet, or in ones that close at ``ends``."""
        samples, count = stimulus.beats, len(stimulus.beats)
        if not self.frame:
            ends = np.arange(count) == count - 1 if ends is None else ends
            samples = marked(
                self.samples, samples, side_bands(self.core.ports.input, samples)[0], ends
            )
        held = (stimulus.cycles or self.core.interval * count) - count
        beats = split(self.samples, self.ports.input, samples)
        return replace(stimulus, beats=beats, cycles=self._pace * count + held)

    def encode(self, values: NDArray[Any]) -> Stimulus:
        stimulus = self.carry(self.core.encode(values))
        # A bench takes a block that is allowed more cycles than beats for slow commands, and would
        # not measure the latency on it.
        return (
            stimulus if stimulus.cycles == len(stimulus.beats) else replace(stimulus, cycles=None)
        )

    def predict(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return self.core.predict(values)

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        return self.core.random_values(rng, count)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        return self.core.corners(rng)

    def random_stimulus(self, rng: np.random.Generator, count: int) -> Stimulus:
        """Whole samples of at least ``count`` beats, in packets of any length."""
        samples = max(-(-count // self.input_beats), min(count, _PACKET_SAMPLES))
        stimulus = self.core.random_stimulus(rng, samples)
        return self.carry(stimulus, rng.random(len(stimulus.beats)) < 0.4)

    def exercises(self, rng: np.random.Generator) -> Iterator[tuple[str, Stimulus]]:
        yield "packets", self.random_stimulus(rng, 4 * self.latency + 1024)
        yield from ((aim, self.carry(stimulus)) for aim, stimulus in self.core.exercises(rng))

    def dump(self) -> Iterator[Stimulus]:
        return map(self.carry, self.core.dump())

    def faults(self, rng: np.random.Generator) -> Iterator[Beats]:
        yield from self._cut_frames(rng) if self.frame else self._noise(rng)
        yield from (self.carry(Stimulus(beats)).beats for beats in self.core.faults(rng))

    def _noise(self, rng: np.random.Generator) -> Iterator[Beats]:
        """Packets of any length, with any padding, and a ``tuser`` that changes within a sample."""
        sink = self.ports.input
        for _ in range(6):
            lengths = rng.integers(1, 3 * self.input_beats + 1, size=_PACKET_SAMPLES // 2)
            last = np.zeros(lengths.sum(), bool)
            last[np.cumsum(lengths) - 1] = True
            tdata = rng.integers(256, size=(len(last), self.width // 8), dtype=np.uint8)
            yield marked(sink, tdata, rng.integers(1 << sink.user_bits, size=len(last)), last)

    def _cut_frames(self, rng: np.random.Generator) -> Iterator[Beats]:
        """A frame that stops within a pixel, with or without ``tlast``, and then a whole one."""
        sink, count = self.ports.input, self.input_beats
        for part in sorted({1, count - 1}) if count > 1 else ():
            for closed in (0, 1):
                whole = self.encode(self.random_values(rng, 1)).beats
                cut = whole[: count * rng.integers(len(whole) // count) + part]
                user, last = side_bands(sink, cut)
                last[-1] = closed
                yield np.concatenate([marked(sink, cut, user, last), whole])
