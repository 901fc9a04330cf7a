"""A host's reset, at the moment when the board is still working through another's requests."""

from types import SimpleNamespace

import pytest
from amaranth.sim import Simulator

from fanin.hdl.link.bridge import Bridge
from fanin.hdl.link.frames import Frame, Identity, Kind

CODEC = SimpleNamespace(
    request_bits=tuple(range(35)),
    request_bytes=5,
    reply_bits=tuple(range(8)),
    reply_bytes=1,
    ports=SimpleNamespace(
        input=SimpleNamespace(data_bits=32, user_bits=3), output=SimpleNamespace(beat_bits=8)
    ),
)
RESET = b"\x7e" + bytes(Frame(0, 0, Kind.RESET))


@pytest.mark.parametrize("phase", [1, 2])
def test_nothing_that_was_waiting_reaches_the_core_afterwards(phase):
    identity = Identity(b"D" * 8, b"T" * 4)
    bridge = Bridge(CODEC, identity, writes=[1], test=None, clock_hz=12e6, baud=3_000_000)

    async def send(ctx, data):
        for byte in data:
            for bit in [0, *(byte >> at & 1 for at in range(8)), 1]:
                ctx.set(bridge.rx, bit)
                await ctx.tick().repeat(4)

    async def hosts(ctx):
        await send(ctx, RESET + bytes(Frame(0, 0, Kind.HELLO, b"abcd")))
        await send(ctx, bytes(Frame(20, 1, Kind.DATA, b"\x01" * 40)))
        await ctx.tick().repeat(phase)
        await send(ctx, RESET[:-1])
        assert ctx.get(bridge.requests.valid)
        ctx.set(bridge.requests.ready, 1)
        await send(ctx, RESET[-1:] + bytes(Frame(0, 0, Kind.HELLO, b"wxyz")))
        for _ in range(600):
            assert not ctx.get(bridge.requests.valid)
            await ctx.tick()

    simulator = Simulator(bridge)
    simulator.add_clock(1e-6)
    simulator.add_testbench(hosts)
    simulator.run()
