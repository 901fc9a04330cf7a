"""A test that the chip runs on its own core, once, when it has been configured."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.design import OUTPUT, Design
from fanin.hdl.framing import Raster
from fanin.hdl.link.codec import Codec
from fanin.hdl.link.frames import CYCLE_BITS

# Three bits of address and the bit to be shifted fill the LUT that each request bit's flip-flop
# has in its logic cell anyway.
STORED = 7
_BEATS = 1024
# iCE40 block RAM reads zero for about 3 µs after configuration. The hold is five times that.
POWER_UP_SECONDS = 15e-6
# A core may not be ready in the cycle that it leaves reset.
_WAKING_CYCLES = 2
_BLINK_SECONDS = 0.25
_NOISE_BITS, _SIGNATURE_BITS, _SIGNATURE_TAPS = 15, 16, 0xB400


# These two serve both Python's integers and Amaranth's values, as lists of bits.
def _next_noise(bits: list[Any]) -> list[Any]:
    """Eight steps of x¹⁵ + x¹⁴ + 1."""
    return [*bits[8:], *(bits[k] ^ bits[k + 1] ^ 1 for k in range(8))]


def _next_signature(bits: list[Any], reply: list[Any]) -> list[Any]:
    mixed = [*bits[1:], 0]
    for k in range(_SIGNATURE_BITS):
        for bit in [bits[0]] * (_SIGNATURE_TAPS >> k & 1) + reply[k::_SIGNATURE_BITS]:
            mixed[k] = mixed[k] ^ bit
    return mixed


def _bits(value: Any) -> list[Any]:
    return list(value)


def _number(bits: list[int]) -> int:
    return sum(bit << at for at, bit in enumerate(bits))


@dataclass(frozen=True)
class SelfTest:
    """``beats`` predictions, whose ``replies`` must come within ``most_cycles``.

    The first request is 0 and the next seven are stored rows. Each of the rest is the one before,
    with a byte of noise shifted in. The replies must add up to ``signature``.
    """

    codec: Codec
    frame: tuple[int, int] | None
    #: What turns a shifted request into each stored one, by exclusive or.
    patterns: tuple[int, ...]
    beats: int
    replies: int
    signature: int
    most_cycles: int

    @classmethod
    def of(cls, design: Design, codec: Codec) -> Self:
        size, sink = codec.request_bytes, design.ports.input
        count = min(design.lead + _BEATS - 1, math.prod(design.frame or [_BEATS]))
        rows = design.encode(design.random_values(np.random.default_rng(0), STORED)).beats
        stored = [int.from_bytes(codec.encode(row[None]), "little") for row in rows[:STORED]]
        requests, patterns, noise = [0], [], [0] * _NOISE_BITS
        for index in range(max(count - 1, STORED)):
            request = requests[-1] >> 8 | _number(noise[:8]) << 8 * (size - 1)
            if index < STORED:
                patterns.append(request ^ stored[index % len(stored)])
                request ^= patterns[-1]
            requests.append(request)
            noise = _next_noise(noise)
        beats = codec.decode(b"".join(each.to_bytes(size, "little") for each in requests[:count]))
        beats[:, sink.data_bits // 8 :] = 0
        if design.frame:
            place, width = np.arange(count), design.frame[1]
            blank = np.zeros((count, len(sink.fields)), np.int64)
            beats |= sink.pack(blank, user=place == 0, last=place % width == width - 1)
        replies = design.run(design.initial_state(), beats)[1][OUTPUT]
        signature = [0] * _SIGNATURE_BITS
        for reply in np.unpackbits(replies, axis=1, bitorder="little").tolist():
            signature = _next_signature(signature, reply)
        most = design.latency + design.interval * count + _WAKING_CYCLES
        return cls(codec, design.frame, (*patterns,), count, len(replies), _number(signature), most)


class Tester(wiring.Component):
    """Runs a :class:`SelfTest`. It holds the core in ``reset``, is ``running``, and is ``done``.

    ``led`` is then steady for a pass, and blinks for a failure. When a beat is ``taken``, the next
    request is the present one with ``noise`` shifted in, exclusive or ``pattern``.
    """

    taken: Any
    reply: Any
    replied: Any
    running: Any
    done: Any
    valid: Any
    noise: Any
    pattern: Any
    marks: Any
    cycles: Any
    passed: Any
    led: Any

    def __init__(self, test: SelfTest, *, clock_hz: float) -> None:
        self._test, self._clock_hz = test, clock_hz
        inputs = {"taken": 1, "reply": test.codec.ports.output.beat_bits, "replied": 1}
        outputs = dict.fromkeys(("running", "done", "valid", "passed", "led"), 1)
        outputs |= {"noise": 8, "pattern": 8 * test.codec.request_bytes, "marks": 2}
        super().__init__(
            {name: In(width) for name, width in inputs.items()}
            | {name: Out(width) for name, width in (outputs | {"cycles": CYCLE_BITS}).items()}
        )

    def elaborate(self, platform: Any) -> Module:
        m, test = Module(), self._test
        timer = Signal(round(math.log2(self._clock_hz * _BLINK_SECONDS)) + 1)
        awake = timer[math.ceil(math.log2(max(self._clock_hz * POWER_UP_SECONDS, 2)))]
        m.d.sync += [timer.eq(timer + 1), self.led.eq(self.done & (self.passed | timer[-1]))]
        with m.If(awake & ~self.running & ~self.done):
            m.d.sync += [self.running.eq(1), self.valid.eq(1)]

        sent, noise, row = Signal(range(test.beats + 1)), Signal(_NOISE_BITS), Signal(3, init=1)
        step, first = self.valid & self.taken, Signal(init=1)
        with m.If(step):
            m.d.sync += [sent.eq(sent + 1), noise.eq(Cat(_next_noise(_bits(noise)))), first.eq(0)]
            m.d.sync += [row.eq(row + (row != 0)), self.valid.eq(sent != test.beats - 1)]
        m.d.comb += self.noise.eq(noise)
        with m.Switch(row):
            for index, pattern in enumerate(test.patterns, 1):
                with m.Case(index):
                    m.d.comb += self.pattern.eq(Const(pattern, len(self.pattern)))
        if test.frame:
            m.d.comb += self.marks.eq(Cat(first, Raster(m, *test.frame, step).last_column))

        received, cycles = Signal(range(test.replies + 1)), Signal(range(test.most_cycles + 1))
        signature, whole = Signal(_SIGNATURE_BITS), Signal()
        m.d.comb += self.cycles.eq(cycles)
        m.d.sync += self.passed.eq(whole & (signature == test.signature))
        with m.If(self.running):
            m.d.sync += cycles.eq(cycles + 1)
            last = self.replied & (received == test.replies - 1)
            with m.If(self.replied):
                mixed = Cat(_next_signature(_bits(signature), _bits(self.reply)))
                m.d.sync += [received.eq(received + 1), signature.eq(mixed), whole.eq(last)]
            with m.If(last | (cycles == test.most_cycles - 1)):
                m.d.sync += [self.running.eq(0), self.valid.eq(0), self.done.eq(1)]
        with m.If(self.done):
            m.d.sync += row.eq(0)
        return m
