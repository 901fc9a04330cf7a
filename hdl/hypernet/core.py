"""A HyperNet on one chain of interpolators, with its sites in block RAM.

```
sites ─────────────→ interpolator → … → interpolator → sum → scores
wiring → values ────────────┴────────────────┘          │
  sample ──┴───────────────── sigmoid ←─────────────────┘
```
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed

from fanin.hdl.hypernet.schedule import DEPTH, FETCH_CYCLES, Schedule
from fanin.hdl.memories import simple_memory
from fanin.hdl.pipeline import delayed
from fanin.hdl.scoring import ScoringDesign
from fanin.hdl.serial import SerialCore, counter, flag, in_order


class HyperNetCore(SerialCore):
    """Nothing in it stalls: flags travel beside the data, and have all left by the last score."""

    def __init__(self, design: ScoringDesign, schedule: Schedule) -> None:
        super().__init__(design)
        self._schedule, self._fixed = schedule, schedule.fixed
        self._fields = design.ports.input.fields

    def scores(self, m: Module, platform: Any, idle: Value) -> tuple[Any, Any]:
        schedule, fixed = self._schedule, self._fixed
        hidden, output = schedule.turns
        loading, working, late, over = (Signal(name=n) for n in ("load", "work", "late", "over"))
        time = counter(m, "elapsed", output.stop + 1, idle, ~over)
        with m.If(idle):
            m.d.sync += [loading.eq(1), working.eq(0), late.eq(0), over.eq(0)]
        with m.Elif(time == hidden.start - 1):
            m.d.sync += [loading.eq(0), working.eq(1)]
        with m.Elif(time == hidden.stop - 1):
            m.d.sync += working.eq(0)
        with m.Elif(time == output.start - 1):
            m.d.sync += [working.eq(1), late.eq(1)]
        with m.Elif(time == output.stop - 1):
            m.d.sync += [working.eq(0), over.eq(1)]

        contents = schedule.contents()

        def read(name: str, step: Any) -> Any:
            return in_order(m, name, schedule.shapes[name], contents[name], idle, step)

        sites = read("sites", working)
        # A subunit's n values are fetched in the first n of its 2ⁿ⁻¹ turns.
        turn = sites.addr[: fixed.tuple_size - 1]
        wiring = read("wiring", working & (turn < fixed.tuple_size))
        depth, width = schedule.shapes["values"]
        write, values = simple_memory(m, width, depth)
        m.d.comb += values.addr.eq(wiring.data)

        pair = delayed(m, sites.data, FETCH_CYCLES - 1)
        first = flag(m, working & (turn == 0), FETCH_CYCLES - 1)
        valid, response = self._chain(m, flag(m, working, FETCH_CYCLES), pair, first, values.data)
        ended, total = self._sum(m, valid, response, late)

        shift = fixed.table_shift
        code = fixed.table.read(m, total >> shift if shift >= 0 else total.shift_left(-shift))
        stored = (loading & ~idle) | flag(m, ended & ~late, fixed.table.latency)
        m.d.comb += [
            write.en.eq(flag(m, stored, 1)),
            write.addr.eq(counter(m, "filling", depth, idle, write.en)),
            write.data.eq(delayed(m, Mux(loading, self._sample(m, idle), Cat(1, code)), 1)),
        ]
        top = fixed.output.sum_bits - 1
        return ended & late, Cat(total[:top], ~total[top])

    def _sample(self, m: Module, idle: Value) -> Any:
        """The z of each feature in turn, from time 0."""
        one, shifts = self._fixed.value_bits, self._fixed.shifts.tolist()
        spare = max(min(shifts), 0)
        codes = [
            Cat(Const(0, max(shift - spare, 0)), self.i.payload[field.span][max(-shift, 0) :])
            for field, shift in zip(self._fields, shifts, strict=True)
        ]
        width = max(map(len, codes))
        queue = [Signal(width, name="waiting", reset_less=True) for _ in codes]
        for place, code, behind in zip(queue, codes, [*queue[1:], 0], strict=True):
            m.d.sync += place.eq(Mux(idle, code, behind))
        z = Signal(one + 1)
        m.d.comb += z.eq(queue[0].shift_left(spare))
        return Mux(z[one], 1 << one, z)

    def _chain(self, m: Module, valid: Any, pair: Any, first: Any, value: Any) -> tuple[Any, Any]:
        """Each subunit's response, and the flag for it.

        ``value`` is a subunit's first z when ``first`` is high, and then its others. That is a
        cycle before its first ``pair``. Each interpolator is ``valid`` half as often as the last.
        """
        a, b = (half.as_signed() for half in (pair[: len(pair) // 2], pair[len(pair) // 2 :]))
        level = 0
        for index, formula in enumerate(self._schedule.interpolators):
            if index:
                a, second = Signal.like(b, name="a", reset_less=True), Signal(name="second")
                with m.If(valid):
                    m.d.sync += [a.eq(b), second.eq(~second)]
                valid &= second
            z = Signal(len(value), name="z", reset_less=True)
            with m.If(first):
                m.d.sync += z.eq(value)
            cycles = formula.latency(DEPTH)
            b = formula.build(m, {"a": a, "b": b, "z": z}, DEPTH, stage=("interpolators", level))
            b, level = b["y"], level + max(DEPTH, 2)
            valid, first = flag(m, valid, cycles), flag(m, first, cycles)
            value = delayed(m, value, cycles - 1)
        return valid, b

    def _sum(self, m: Module, valid: Any, response: Any, late: Value) -> tuple[Any, Signal]:
        """A flag that is high when a unit's subunits have all been added, and their sum."""
        layers = self._fixed.hidden, self._fixed.output
        hidden, output = (layer.golden.subunits - 1 for layer in layers)
        total = Signal(signed(max(layer.sum_bits for layer in layers)), reset_less=True)
        count, fresh = Signal(range(max(hidden, output, 1) + 1)), Signal(init=1)
        last = count == Mux(late, output, hidden)
        with m.If(valid):
            m.d.sync += [
                total.eq(Mux(fresh, 0, total) + response),
                count.eq(Mux(last, 0, count + 1)),
                fresh.eq(last),
            ]
        return flag(m, valid & last, 1), total
