"""A core behind a serial line: the byte codec, and a top module with no vendor cells."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth.hdl import Cat, ClockDomain, Module, Signal, Value
from numpy.typing import NDArray

from fanin.hdl import verilog
from fanin.hdl.beats import Beats
from fanin.hdl.design import Ports
from fanin.hdl.uart import UartReceiver, UartTransmitter

# iCE40 block RAM reads zero for about 3 µs after configuration. The hold is five times that.
_POWER_UP_SECONDS = 15e-6


@dataclass(frozen=True)
class Link:
    """The host sends the ``used_bits`` of each input beat, and gets back each output beat whole.

    Both go lowest bit first, padded to whole bytes. A beat that is still incomplete after
    ``timeout_seconds`` of silence is dropped, which puts a restarted host back in step.
    """

    ports: Ports
    used_bits: tuple[int, ...]
    clock_hz: float
    baud: int = 1_000_000
    timeout_seconds: float = 0.25

    @property
    def divisor(self) -> int:
        return round(self.clock_hz / self.baud)

    @property
    def request_bytes(self) -> int:
        return -(-len(self.used_bits) // 8)

    @property
    def reply_bytes(self) -> int:
        return self.ports.output.beat_bytes

    def encode(self, beats: Beats) -> NDArray[np.uint8]:
        """The bytes to send, a row for each beat."""
        bits = np.unpackbits(beats, axis=1, bitorder="little")
        return np.packbits(bits[:, self.used_bits], axis=1, bitorder="little")

    def decode(self, requests: NDArray[np.uint8]) -> Beats:
        """The beats that the core is given for these bytes. Its unused bits are 0."""
        bits = np.zeros((len(requests), self.ports.input.beat_bits), np.uint8)
        count = len(self.used_bits)
        bits[:, self.used_bits] = np.unpackbits(requests, axis=1, count=count, bitorder="little")
        return np.packbits(bits, axis=1, bitorder="little")

    def described(self) -> dict[str, Any]:
        """What ``link.json`` holds."""
        return {
            "baud": self.baud,
            "request_bytes": self.request_bytes,
            "reply_bytes": self.reply_bytes,
            "request_bits": self.used_bits,
        }

    def verilog(self) -> str:
        """The module ``fanin_top(clk, rx, tx, led)``, which instantiates the exported core."""
        m = Module()
        # The line is heard from the first clock after configuration, so this side has no reset.
        m.domains.sync = domain = ClockDomain(reset_less=True)
        m.submodules.receiver = receiver = UartReceiver(divisor=self.divisor)
        m.submodules.transmitter = transmitter = UartTransmitter(divisor=self.divisor)

        hold = math.ceil(self.clock_hz * _POWER_UP_SECONDS)
        countdown, running = Signal(range(hold + 1)), Signal()
        with m.If(countdown == hold):
            m.d.sync += running.eq(1)
        with m.Else():
            m.d.sync += countdown.eq(countdown + 1)

        request = Signal(8 * self.request_bytes)
        sink, source = verilog.add_core(m, self.ports, self.used_bits, request, ~running)
        full = self._gather(m, receiver.o, request, taken=sink["ready"] & running)
        m.d.comb += sink["valid"].eq(full & running)
        self._scatter(m, source, transmitter.i)
        led = Signal(name="led")
        m.d.comb += led.eq(running)
        pins = [domain.clk, receiver.rx, transmitter.tx, led]
        return verilog.convert(m, top=verilog.TOP, ports=pins)

    def _gather(self, m: Module, bytes_in: Any, request: Signal, *, taken: Value) -> Signal:
        """Shift bytes into ``request``. Returns whether it is full, as it stays until ``taken``."""
        full = Signal()
        gathered = Signal(range(max(self.request_bytes, 2)))
        silence = Signal(math.ceil(math.log2(self.clock_hz * self.timeout_seconds)) + 1)
        m.d.comb += bytes_in.ready.eq(~full)
        m.d.sync += silence.eq(silence + 1)
        with m.If(silence[-1]):
            m.d.sync += gathered.eq(0)
        with m.If(taken):
            m.d.sync += full.eq(0)
        with m.If(bytes_in.valid & bytes_in.ready):
            m.d.sync += [
                request.eq(Cat(request[8:], bytes_in.payload)),
                gathered.eq(gathered + 1),
                silence.eq(0),
            ]
            with m.If(gathered == self.request_bytes - 1):
                m.d.sync += [gathered.eq(0), full.eq(1)]
        return full

    def _scatter(self, m: Module, source: dict[str, Signal], bytes_out: Any) -> None:
        sent = Signal(range(max(self.reply_bytes, 2)))
        last = sent == self.reply_bytes - 1
        m.d.comb += [
            bytes_out.payload.eq(verilog.payload(source, self.ports.output).word_select(sent, 8)),
            bytes_out.valid.eq(source["valid"]),
            source["ready"].eq(bytes_out.ready & last),
        ]
        with m.If(bytes_out.valid & bytes_out.ready):
            m.d.sync += sent.eq(sent + 1)
            with m.If(last):
                m.d.sync += sent.eq(0)
