"""A core behind a serial line, as a top module with no vendor cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth.hdl import ClockDomain, Module

from fanin.hdl import verilog
from fanin.hdl.design import Design
from fanin.hdl.link import frames
from fanin.hdl.link.bridge import Bridge
from fanin.hdl.link.codec import Codec
from fanin.hdl.link.selftest import POWER_UP_SECONDS, SelfTest

#: Every rate that a link is built for, so that a host can find a board's by trying them.
BAUDS = (3_000_000, 2_000_000, 1_000_000, 460_800, 230_400, 115_200)

#: The block RAMs that a link's two buffers take.
RAM_BLOCKS = 2


@dataclass(frozen=True, eq=False)
class Link:
    design: Design
    codec: Codec
    identity: frames.Identity
    clock_hz: float
    baud: int

    @property
    def request_bytes(self) -> int:
        return self.codec.request_bytes

    @cached_property
    def self_test(self) -> SelfTest:
        return SelfTest.of(self.design, self.codec)

    @property
    def quiet_seconds(self) -> float:
        """Longer than the line can be silent, or a window take, while the core has work to do."""
        window = 4 * frames.BUFFER_BYTES * 10 / self.baud
        return window + 2 * (self.design.latency + self.design.pause) / self.clock_hz

    @property
    def start_seconds(self) -> float:
        """Longer than it takes from configuration to the end of the self-test."""
        return 4 * POWER_UP_SECONDS + self.self_test.most_cycles / self.clock_hz

    def described(self) -> dict[str, Any]:
        """What ``link.json`` holds."""
        sink = self.codec.ports.input
        return {
            "protocol": frames.VERSION,
            "baud": self.baud,
            "design_digest": self.identity.design.hex(),
            "tables_digest": self.identity.tables.hex(),
            "request_bits": self.codec.request_bits,
            "request_bytes": self.codec.request_bytes,
            "reply_bits": self.codec.reply_bits,
            "reply_bytes": self.codec.reply_bytes,
            "request_side_band": {field.name: field.lsb for field in sink.side_band},
            "window_frames": frames.WINDOW_FRAMES,
            "request_payload": frames.REQUEST_PAYLOAD,
            "reply_buffer": frames.BUFFER_BYTES,
            "self_test": {"beats": self.self_test.beats, "most_cycles": self.self_test.most_cycles},
        }

    def _bridge(self, *, self_test: bool) -> Bridge:
        return Bridge(
            self.codec,
            self.identity,
            writes=[int(each.code) for each in self.design.commands.values() if each.writes],
            test=self.self_test if self_test else None,
            clock_hz=self.clock_hz,
            baud=self.baud,
        )

    def verilog_alone(self, *, self_test: bool) -> str:
        """The link with ports where the core would be, under the name that synthesis looks for."""
        m, bridge = Module(), self._bridge(self_test=self_test)
        m.domains.sync = domain = ClockDomain(reset_less=True)
        m.submodules.link = bridge
        ports = [port for _, _, port in bridge.signature.flatten(bridge)]
        return verilog.convert(m, top=verilog.CORE, ports=[domain.clk, *ports])

    def verilog(self) -> str:
        """The module ``fanin_top(clk, rx, tx, led)``, which instantiates the exported core."""
        return self._verilog

    @cached_property
    def _verilog(self) -> str:
        m, ports = Module(), self.codec.ports
        # The line is heard from the first clock after configuration, so this side has no reset.
        m.domains.sync = domain = ClockDomain(reset_less=True)
        m.submodules.link = bridge = self._bridge(self_test=True)
        requests, replies = bridge.requests, bridge.replies
        sink, source = verilog.add_core(
            m, ports, self.codec.request_bits, requests.payload, bridge.reset
        )
        m.d.comb += [
            sink["valid"].eq(requests.valid),
            requests.ready.eq(sink["ready"]),
            replies.payload.eq(verilog.payload(source, ports.output)),
            replies.valid.eq(source["valid"]),
            source["ready"].eq(replies.ready),
        ]
        pins = [domain.clk, bridge.rx, bridge.tx, bridge.led]
        return verilog.convert(m, top=verilog.TOP, ports=pins)
