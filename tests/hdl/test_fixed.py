import math

import numpy as np
from amaranth.hdl import Module, Signal
from amaranth.sim import Simulator
from hypothesis import given
from hypothesis import strategies as st

from fanin.hdl.fixed import Formula, Word, lookup, signed_digits

words = st.builds(
    lambda fraction, low, span: Word(fraction, low, low + span),
    st.integers(-2, 6),
    st.integers(-20, 5),
    st.integers(0, 30),
)


@given(st.integers(1, 10**6))
def test_signed_digits_add_up(number):
    digits = signed_digits(number)
    assert sum(digit << place for place, digit in digits) == number
    assert len(digits) <= number.bit_count()


@given(words, words, st.floats(0.01, 9), st.integers(0, 5))
def test_codes_stay_in_range_and_values_within_the_error(a, b, constant, fraction):
    scaled = a.times(constant, 5).within(fraction)
    outputs = {"scaled": scaled, "product": scaled * b, "mixed": scaled * b - a + b.within(1)}
    x, y = (grid.ravel() for grid in np.mgrid[a.low : a.high + 1, b.low : b.high + 1])
    A, B = np.ldexp(x, -a.fraction), np.ldexp(y, -b.fraction)
    real = {"scaled": A * constant, "product": A * constant * B, "mixed": A * constant * B - A + B}
    for name, codes in Formula({"a": a, "b": b}, outputs).evaluate({"a": x, "b": y}).items():
        word = outputs[name]
        assert word.low <= codes.min() <= codes.max() <= word.high
        assert np.abs(np.ldexp(codes, -word.fraction) - real[name]).max() <= word.error + 1e-9


def test_the_logic_gives_the_same_codes_after_its_latency():
    a, b = Word(2, -9, 12), Word(0, 0, 5)
    table = lookup([b], [math.sin(k) for k in range(6)], 4)
    formula = Formula({"a": a, "b": b}, {"y": a.times(0.7, 6) * table, "z": a.above(table)})
    m, ports = Module(), {"a": Signal(a.shape), "b": Signal(b.shape)}
    built, latency = formula.build(m, ports, 2), formula.latency(2)
    pairs, seen = np.mgrid[-9:13, 0:6].reshape(2, -1), []

    async def bench(ctx):
        for pair in [*pairs.T.tolist(), *[[0, 0]] * latency]:
            for port, code in zip(ports.values(), pair, strict=True):
                ctx.set(port, code)
            seen.append([ctx.get(signal) for signal in built.values()])
            await ctx.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    wanted = formula.evaluate(dict(zip(ports, pairs, strict=True)))
    assert seen[latency:] == np.column_stack(list(wanted.values())).tolist()
