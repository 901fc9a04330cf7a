# amaranth: UnusedElaboratable=no
"""``fanin.cosimulate`` on Amaranth components."""

import numpy as np
import pytest
from amaranth.hdl import Module, signed
from amaranth.lib import data, enum, memory, stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

import fanin
from fanin.errors import InputError, VerificationError


class Operation(enum.Enum, shape=2):
    ADD = 0
    SUBTRACT = 3


class Unit(wiring.Component):
    request: In(
        stream.Signature(
            data.StructLayout(
                {"operation": Operation, "wide": 100, "terms": data.ArrayLayout(signed(5), 3)}
            )
        )
    )
    reply: Out(stream.Signature(data.StructLayout({"wide": signed(102), "half": signed(8)})))
    bias: In(signed(4))

    def elaborate(self, platform):
        m, request, reply = Module(), self.request.payload, self.reply.payload
        total = sum(request.terms) + self.bias
        with m.Switch(request.operation):
            with m.Case(Operation.ADD):
                m.d.comb += reply.wide.eq(request.wide + total)
            with m.Case(Operation.SUBTRACT):
                m.d.comb += reply.wide.eq(total - request.wide)
        m.d.comb += [
            reply.half.eq(total >> 1),
            self.reply.valid.eq(self.request.valid),
            self.request.ready.eq(self.reply.ready),
        ]
        return m


class Queue(wiring.Component):
    """With ``careless``, it takes beats that it has no room for."""

    def __init__(self, *, careless):
        self.careless = careless
        super().__init__({"i": In(stream.Signature(9)), "o": Out(stream.Signature(9))})

    def elaborate(self, platform):
        m = Module()
        m.submodules.fifo = fifo = SyncFIFOBuffered(width=9, depth=2048)
        wiring.connect(m, fifo.r_stream, wiring.flipped(self.o))
        m.d.comb += [
            fifo.w_data.eq(self.i.payload),
            fifo.w_en.eq(self.i.valid),
            self.i.ready.eq(fifo.w_rdy | self.careless),
        ]
        return m


class Squares(wiring.Component):
    def __init__(self, **options):
        self.table = memory.Memory(shape=8, depth=10, init=[n * n for n in range(10)])
        digits, squares = (stream.Signature(s, **options) for s in (range(10), 8))
        super().__init__({"digits": In(digits), "squares": Out(squares)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.table = self.table
        port = self.table.read_port()
        m.d.comb += [port.addr.eq(self.digits.payload), self.squares.payload.eq(port.data)]
        m.d.sync += self.squares.valid.eq(self.digits.valid)
        return m


def test_wide_fields_are_exact_beside_one_with_a_tolerance():
    unit = Unit()

    def run(tolerance, error=0):
        def reference(operation, wide, terms):
            total = terms.sum(axis=1) - 3
            return np.where(operation == 0, wide, -wide) + total + error * (wide >> 99), total / 2

        options = {"tie": {"bias": -3}, "vectors": 1000, "latency": 0}
        return fanin.cosimulate(unit, reference, tolerance=tolerance, **options)

    assert run({"half": 0.5}).stimuli["walking bits"] >= 2 * 117
    with pytest.raises(VerificationError, match="reference by more than the tolerance"):
        run({"half": 0.49})
    with pytest.raises(VerificationError, match=r"expected: wide=-?\d{30}"):
        run(0.5, error=1)


def test_a_deep_queue_is_filled():
    assert fanin.cosimulate(Queue(careless=False), lambda x: x).latency == 2
    failure = fanin.cosimulate(Queue(careless=True), lambda x: x, check=False).failure
    assert failure.aim == "under stalls"


def test_an_always_ready_component_with_a_memory_can_be_checked_twice(tmp_path):
    squares, path = Squares(always_ready=True), tmp_path / "My Waves/run 1.vcd"
    assert fanin.cosimulate(squares, np.square, vectors=300, waveform=path).latency == 1
    assert "s_axis_tdata" in path.read_text()
    path.unlink()
    result = fanin.cosimulate(
        squares, lambda x: 2 * x, values=[2, 0, 3], waveform=path, check=False
    )
    failure = result.failure
    assert (failure.vector, failure.input) == (2, {"tdata": 3})
    assert (failure.expected, failure.got) == ({"tdata": 6}, {"tdata": 9})
    assert failure.waveform == str(path)
    assert path.is_file()


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: Squares(always_valid=True), {}, r"Squares\.digits is always valid"),
        (lambda: wiring.Component({"x": In(1)}), {}, r"must have one In\(stream.*has none"),
        (lambda: Squares, {}, "must be an instance of an Amaranth"),
        (Unit, {}, "Nothing drives these inputs of Unit: bias"),
        (Unit, {"top": "x"}, "are for Verilog"),
    ],
)
def test_mistakes_are_named(make, options, message):
    with pytest.raises(InputError, match=message):
        fanin.cosimulate(make(), abs, **options)
