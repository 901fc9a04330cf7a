"""Three designs unlike the classifier, written against the contract alone."""

from dataclasses import dataclass

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.beats import Field, Stream
from fanin.hdl.design import OUTPUT, Design, Golden, Ports, Stimulus


class Registered(wiring.Component):
    """One register stage. ``logic(m, beat, taken)`` gives the next beat, and whether it is one."""

    def __init__(self, ports, logic):
        self._logic = logic
        streams = (stream.Signature(port.beat_bits) for port in (ports.input, ports.output))
        super().__init__({"i": In(next(streams)), "o": Out(next(streams))})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.i.ready.eq(self.o.ready | ~self.o.valid)
        beat, produced = self._logic(m, self.i.payload, self.i.valid & self.i.ready)
        with m.If(self.i.ready):
            m.d.sync += [self.o.payload.eq(beat), self.o.valid.eq(self.i.valid & produced)]
        return m


class Toy(Design):
    latency, summary, features = 1, "a toy", ("x",)

    def component(self):
        return Registered(self.ports, self.logic)


@dataclass(frozen=True, eq=False)
class Accumulator(Toy):
    """A running sum of reals in steps of 1/16. ``tuser`` restarts it, and so does a reset."""

    bound: float = 1 / 16
    forgets: bool = True

    ports = Ports(
        Stream.of([Field("x", 8, scale=1 / 16, signed=True)], user_bits=1),
        Stream.of([Field("sum", 32, scale=1 / 16, signed=True)]),
    )

    def logic(self, m, beat, taken):
        total = Signal(32, reset_less=not self.forgets)
        after = (Mux(beat[8], 0, total) + beat[:8].as_signed())[:32]
        with m.If(taken):
            m.d.sync += total.eq(after)
        return after, 1

    def initial_state(self):
        return 0

    def random_values(self, rng, count):
        return np.column_stack([rng.uniform(-8, 8, count), rng.random(count) < 0.002])

    def encode(self, values):
        codes = np.floor(16 * values[:, :1])
        return Stimulus(self.ports.input.pack(codes, user=values[:, 1]), values)

    def run(self, state, beats):
        restarts, sums = self.ports.input.unpack_side_band(beats)["tuser"], []
        for code, restart in zip(self.ports.input.unpack(beats)[:, 0], restarts, strict=True):
            state = code + (0 if restart else state)
            sums.append([state])
        return state, {OUTPUT: self.ports.output.pack(sums)}

    def golden(self, state, values):
        total, terms, sums, bounds = state / 16, 0, [], []
        for x, restart in values:
            total, terms = (x, 1) if restart else (total + x, terms + 1)
            sums.append([total])
            bounds.append([terms * self.bound])
        return {OUTPUT: Golden(np.array(sums), np.array(bounds))}


class Differences(Toy):
    """Frames of three bytes in, and their two differences out. ``tlast`` ends a frame."""

    latency = 2
    ports = Ports(
        Stream.of([Field("x", 8)], has_last=True),
        Stream.of([Field("step", 9, signed=True)], user_bits=1, has_last=True),
    )

    def logic(self, m, beat, taken):
        before, position = Signal(8), Signal(2)
        with m.If(taken):
            m.d.sync += [before.eq(beat[:8]), position.eq(Mux(beat[8], 0, position + 1))]
        step = Signal(16)
        m.d.comb += step[:9].eq(beat[:8] - before)
        return Cat(step, position == 1, beat[8]), position != 0

    def initial_state(self):
        return ()

    def random_values(self, rng, count):
        return rng.integers(256, size=(count, 3))

    def encode(self, values):
        last = np.tile([0, 0, 1], len(values))
        return Stimulus(self.ports.input.pack(values.reshape(-1, 1), last=last), values)

    def run(self, state, beats):
        rows = []
        for x, last in beats.tolist():
            if state:
                rows.append((x - state[-1], len(state) == 1, last))
            state = () if last else (*state, x)
        step, first, last = np.array(rows, int).reshape(-1, 3).T
        return state, {OUTPUT: self.ports.output.pack(step[:, None], user=first, last=last)}

    def golden(self, state, values):
        return {OUTPUT: Golden(np.diff(values.astype(float)).reshape(-1, 1))}


class Wide(Toy):
    """A very wide field plus a narrow one, which lies below it and off a byte's edge."""

    def __init__(self, width):
        self.width = width

    @property
    def ports(self):
        inputs = Stream.of([Field("small", 3), Field("large", self.width)])
        return Ports(inputs, Stream.of([Field("sum", self.width + 1)]))

    def logic(self, m, beat, taken):
        return beat[:3] + beat[3 : 3 + self.width], 1

    def random_values(self, rng, count):
        large = (int.from_bytes(rng.bytes(self.width // 8 + 1)) for _ in range(count))
        return np.array([[x % 8, x % 2**self.width] for x in large], object)

    def corners(self, rng):
        yield "ends", np.array([[0, 2 ** (self.width - 1)], [1, 2**self.width - 1]], object)

    def encode(self, values):
        return Stimulus(self.ports.input.pack(values))

    def run(self, state, beats):
        total = self.ports.input.unpack(beats).sum(axis=1, keepdims=True)
        return state, {OUTPUT: self.ports.output.pack(total)}
