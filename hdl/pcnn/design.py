"""The design of kind ``pcnn``."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError, choose
from fanin.golden.arrays import Integers
from fanin.golden.pcnn import dynamics
from fanin.golden.pcnn.neuron import MAX_BANDS, Neuron, check_steps
from fanin.golden.quantiser import Quantiser, quantise
from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.design import OUTPUT, Design, Golden, Ports, Response, Stimulus
from fanin.hdl.framing import Framer, reframe
from fanin.hdl.pcnn import array, stimuli, stream
from fanin.hdl.pcnn.core import PcnnCore
from fanin.hdl.pcnn.model import run_steps, step_in_float
from fanin.hdl.pcnn.neuron import PULSE, Datapath
from fanin.hdl.pcnn.readout import Readout
from fanin.hdl.window import MOST_REGISTERS

ARCHITECTURES: dict[str, type[PcnnCore]] = {"stream": stream.StreamCore, "array": array.ArrayCore}
PRECISION = 10
MAX_SIDE = 8192
MAX_ARRAY_NEURONS = 4096
#: The most neuron updates in a frame that is to be simulated, since a bench sees each of them.
MAX_SIMULATED = 2**26
#: A field of pulses must be a whole number in float64.
MAX_STEPS = 48

_BLOCK_UPDATES = 2**20
_FAULT_UPDATES = 2**24


def default_precision(bands: int, steps: int) -> int:
    """A pixel agrees with float64 only if every band does, so more bands take more bits.

    So do more steps, whose thresholds lie closer together, and over which a slip spreads further.
    """
    finer = math.ceil(2 * math.log2(max(steps / 16, 1)))
    return PRECISION + (bands - 1).bit_length() + finer


@dataclass(frozen=True, eq=False, kw_only=True)
class PcnnDesign(Design):
    """Frames of pulse-coupled neurons. Raw values are a row for each pixel, frame after frame.

    A pixel's beat out has ``first`` and ``pulses`` for each band, and ``count1``, ``count2``, …:
    each step's pulses so far in the frame, which at its last pixel are the time signature.
    """

    kind: ClassVar[str] = "pcnn"
    advice: ClassVar[str] = "Make one with a smaller frame, fewer --steps or fewer --bands."

    neuron: Neuron
    height: int
    width: int
    bands: int = 1
    steps: int = 16
    architecture: str = "stream"
    pixel_bits: int = 8
    precision: int = PRECISION

    def __post_init__(self) -> None:
        choose("architecture", self.architecture, ARCHITECTURES)
        check_steps(self.steps)
        for name, least, most in (
            ("height", 1, MAX_SIDE),
            ("width", 1, MAX_SIDE),
            ("bands", 1, MAX_BANDS),
            ("steps", 1, MAX_STEPS),
            ("pixel_bits", 1, 16),
            ("precision", 6, 20),
        ):
            if not least <= (value := getattr(self, name)) <= most:
                option = name.replace("_", "-")
                raise InputError(
                    f"In hardware, --{option} is from {least} to {most:,}, not {value:,}"
                )
        if self._is_array and self.neurons > MAX_ARRAY_NEURONS:
            raise InputError(
                f"An array has at most {MAX_ARRAY_NEURONS:,} neurons, and {self._size} needs "
                f"{self.neurons:,}. A stream takes large frames, but has no fast linking."
            )
        if self.neuron.fast_linking and not self._is_array:
            raise InputError("Fast linking needs the whole frame at once: use --architecture array")
        self.ports  # noqa: B018

    @property
    def _is_array(self) -> bool:
        return self.architecture == "array"

    @property
    def _size(self) -> str:
        return f"{self.width}×{self.height}" + f" in {self.bands} bands" * (self.bands > 1)

    @property
    def frame(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def _pixels(self) -> int:
        return self.height * self.width

    @property
    def _updates(self) -> int:
        return self._pixels * self.bands * self.steps

    @property
    def neurons(self) -> int:
        return self.bands * (self._pixels if self._is_array else self.steps)

    @cached_property
    def datapath(self) -> Datapath:
        return Datapath(
            self.neuron,
            bands=self.bands,
            steps=self.steps,
            pixel_bits=self.pixel_bits,
            precision=self.precision,
        )

    @cached_property
    def radius(self) -> int:
        """How far the taps really reach."""
        return max((max(abs(tap.down), abs(tap.right)) for tap in self.datapath.taps), default=0)

    def _named(self, name: str) -> list[str]:
        return [f"{name}{band}" for band in range(self.bands)] if self.bands > 1 else [name]

    @property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._named("pixel"))

    @cached_property
    def ports(self) -> Ports:
        counts = (self._pixels * self.bands).bit_length()
        outputs = [
            *(Field(name, self.steps.bit_length()) for name in self._named("first")),
            *(Field(name, self.steps) for name in self._named("pulses")),
            *(Field(f"count{step + 1}", counts) for step in range(self.steps)),
        ]
        # A probe has the neurons of one row at each step, or of one step at each pixel.
        places = range(self.width * self.bands if self._is_array else self.bands)
        probe = Stream.of(
            Field(
                f"{name}{place}",
                word.shape.width,
                scale=2.0**-word.fraction,
                signed=word.shape.signed,
            )
            for place in places
            for name, word in self.datapath.shown.items()
        )
        rows, steps = range(self.height), range(1, self.steps + 1)
        names = (
            [f"row{row}" for row in rows] if self._is_array else [f"step{step}" for step in steps]
        )
        pixels = (Field(name, self.pixel_bits) for name in self.features)
        sink, source = (
            Stream.of(fields, user_bits=1, has_last=True) for fields in (pixels, outputs)
        )
        return Ports(sink, source, dict.fromkeys(names, probe))

    @property
    def lead(self) -> int:
        return (
            self._pixels if self._is_array else min(stream.lag(self, self.steps) + 1, self._pixels)
        )

    @cached_property
    def latency(self) -> int:
        """Under fast linking, the most that it can be."""
        edges = Framer.latency + Readout.latency
        if self._is_array:
            return edges + self._pixels + self._stepping_cycles
        return edges + stream.lag(self, self.steps) + stream.StreamCore.in_flight(self) - 1

    @property
    def _stepping_cycles(self) -> int:
        return self.steps * (self.neurons + 1 if self.neuron.fast_linking else 1)

    @property
    def interval(self) -> int:
        """An array takes a frame a pixel a clock, and then pauses. This is the mean, rounded up."""
        pause = self._stepping_cycles + array.OVERHEAD
        return 1 + math.ceil(pause / self._pixels) if self._is_array else 1

    @property
    def exact_timing(self) -> bool:
        return not self.neuron.fast_linking

    @property
    def line_buffer_bits(self) -> int:
        if self._is_array or self.width <= MOST_REGISTERS:
            return 0
        state = self.pixel_bits + sum(word.shape.width for word in self.datapath.state.values())
        words = (self.bands * (state + step) + 3 for step in range(1, self.steps))
        return self.radius * (self.width - 1) * sum(words)

    @property
    def summary(self) -> str:
        return (
            f"pulse-coupled {self.architecture} for {self._size}, {self.steps} steps; "
            f"{self.neurons:,} neuron circuits of linking fan-in {len(self.datapath.taps)}"
        )

    def component(self) -> PcnnCore:
        return ARCHITECTURES[self.architecture](self)

    def _frames(self, values: NDArray[Any]) -> tuple[Integers, int]:
        """The codes as frames × rows × columns × bands, and how many saturated."""
        if len(values) % self._pixels:
            raise InputError(
                f"{len(values):,} pixels are no whole number of frames of {self._size}"
            )
        codes, saturated = quantise(
            values, range(self.bands), [Quantiser(self.pixel_bits)] * self.bands
        )
        return codes.reshape(-1, self.height, self.width, self.bands), saturated

    def encode(self, values: NDArray[Any]) -> Stimulus:
        frames, saturated = self._frames(values)
        beats = self.ports.input.pack(frames.reshape(-1, self.bands), **self._marks(len(values)))
        return Stimulus(beats, values, saturated)

    def _marks(self, count: int) -> dict[str, NDArray[np.bool_]]:
        place = np.arange(count)
        return {"user": place % self._pixels == 0, "last": place % self.width == self.width - 1}

    def check_simulable(self) -> None:
        if self._updates > MAX_SIMULATED:
            raise InputError(
                f"A simulation takes at most {MAX_SIMULATED:,} neuron updates a frame, and "
                f"{self._size} at {self.steps} steps has {self._updates:,}."
            )

    def initial_state(self) -> Beats:
        """The beats of a frame that is not yet whole."""
        return np.zeros((0, self.ports.input.beat_bytes), np.uint8)

    def run(self, state: Beats, beats: Beats) -> tuple[Beats, Response]:
        """The beats of a finished frame wait inside while a later frame stands unfinished."""
        _, before, _ = self._reframe(state)
        video = np.concatenate([state, beats])
        frames, known, start = self._reframe(video)
        steps = list(run_steps(self.datapath, frames, self.steps))
        fired = np.array([step[PULSE] for step in steps], np.uint8)
        marks = self._marks(len(frames) * self._pixels)
        response = {OUTPUT: self.ports.output.pack(self._outputs(fired), **marks)}
        for name, codes in self._probes([[step[n] for n in self.datapath.shown] for step in steps]):
            response[name] = self.ports.probes[name].pack(codes)

        for index, (name, whole) in enumerate(response.items()):
            # An array gives nothing of an unfinished frame, and a stream all but its last lines.
            lag = self._pixels if self._is_array else stream.lag(self, index or self.steps)
            missing = len(whole) // len(frames) - max(known - lag, 0) if known else 0
            response[name] = whole[max(before - lag, 0) : len(whole) - missing]
        return video[start:], response

    def _reframe(self, beats: Beats) -> tuple[Integers, int, int]:
        marks = self.ports.input.unpack_side_band(beats)
        return reframe(self.ports.input.unpack(beats), marks["tuser"], marks["tlast"], *self.frame)

    def _outputs(self, fired: NDArray[np.uint8]) -> Integers:
        """The output fields, from steps × frames × rows × columns × bands."""
        by_pixel = fired.reshape(self.steps, -1, self._pixels, self.bands)
        fields = np.zeros((2 * self.bands + self.steps, *by_pixel.shape[1:3]), np.int64)
        first, words = fields[: self.bands], fields[self.bands : 2 * self.bands]
        for step in reversed(range(self.steps)):
            pulses = np.moveaxis(by_pixel[step], 2, 0)
            first[pulses != 0] = step + 1
            words += words + pulses
            np.cumsum(pulses.sum(axis=0), axis=1, out=fields[2 * self.bands + step])
        return fields.reshape(len(fields), -1).T

    @property
    def telling_bits(self) -> tuple[int, ...]:
        pulses = self.ports.output.fields[self.bands : 2 * self.bands]
        return tuple(range(pulses[0].lsb, pulses[-1].span.stop))

    def completed(self, replies: Beats) -> Beats:
        source, count = self.ports.output, len(replies)
        words = source.view(source.fields[self.bands : 2 * self.bands]).unpack(replies)
        words = np.pad(words, ((0, -count % self._pixels), (0, 0)))
        fired = np.array([(words >> step & 1).astype(np.uint8) for step in range(self.steps)])
        return source.pack(self._outputs(fired)[:count], **self._marks(count))

    def _probes(self, steps: list[list[NDArray[Any]]]) -> Iterator[tuple[str, NDArray[Any]]]:
        """Each probe's beats × fields, from each step's shown variables."""
        by_step: Any = (np.stack(variables, axis=-1) for variables in steps)
        if self._is_array:
            by_step = np.moveaxis(np.stack(list(by_step), axis=1), 2, 0)
        for (name, probe), values in zip(self.ports.probes.items(), by_step, strict=True):
            yield name, values.reshape(-1, len(probe.fields))

    def golden(self, state: Beats, values: NDArray[Any]) -> Mapping[str, Golden]:
        """Each step in float64, from the state in which the integer design left the one before."""
        frames = self._frames(values)[0]
        steps = list(step_in_float(self.neuron, self.datapath, frames, self.steps, self.pixel_bits))
        found = self._probes([[step[name][0] for name in self.datapath.shown] for step in steps])
        bounds = self._probes([[step[name][1] for name in self.datapath.shown] for step in steps])
        golden = {name: Golden(v, b) for (name, v), (_, b) in zip(found, bounds, strict=True)}
        fired, unsure = (
            np.array([step[PULSE][part] for step in steps], np.uint8) for part in (0, 1)
        )
        bound = self._outputs(unsure).astype(np.float64)
        bound[:, : 2 * self.bands][bound[:, : 2 * self.bands] > 0] = np.inf
        free = np.concatenate(
            [self._pulses(frame).first.reshape(-1, self.bands) for frame in frames]
        )
        return golden | {OUTPUT: Golden(self._outputs(fired).astype(np.float64), bound, free)}

    def _pulses(self, frame: Integers) -> dynamics.Pulses:
        codes = frame.astype(np.min_scalar_type((1 << self.pixel_bits) - 1))
        return dynamics.pulse(self.neuron, codes, self.steps, bits=self.pixel_bits)

    def predict(self, values: NDArray[Any]) -> NDArray[np.float64]:
        runs = [self._pulses(frame) for frame in self._frames(values)[0]]
        fired = np.array(
            [[run.at(step + 1) for run in runs] for step in range(self.steps)], np.uint8
        )
        return self._outputs(fired).astype(np.float64)

    @property
    def batch_rows(self) -> int:
        return self._pixels * max(_BLOCK_UPDATES // self._updates, 1)

    def _scenes(self, rng: np.random.Generator, count: int) -> Integers:
        return stimuli.scenes(rng, (count, *self.frame, self.bands), (1 << self.pixel_bits) - 1)

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """Whole frames, of at least ``count`` pixels."""
        return (
            self._scenes(rng, -(-count // self._pixels)).reshape(-1, self.bands).astype(np.float64)
        )

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        frames = stimuli.extremes((*self.frame, self.bands), (1 << self.pixel_bits) - 1)
        yield from (
            ("extremes", rows) for rows in self.batches(frames.reshape(-1, self.bands) * 1.0)
        )
        if self.batch_rows == self._pixels:
            yield "frames back to back", self.random_values(rng, 2 * self._pixels)

    def faults(self, rng: np.random.Generator) -> Iterator[Beats]:
        count = int(np.clip(_FAULT_UPDATES // self._updates, 2, 18))
        return stimuli.broken_video(rng, self.ports.input, self._scenes(rng, count))
