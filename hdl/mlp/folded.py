"""A perceptron on a few multipliers, with its weights in block RAM.

```
weights ─────────────────────────┐
sample or activations → operands → products → sum → activation ─→ activations
```
"""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value

from fanin.hdl.memories import simple_memory
from fanin.hdl.mlp.program import Program
from fanin.hdl.pipeline import delayed
from fanin.hdl.scoring import ScoringDesign
from fanin.hdl.serial import SerialCore, counter, flag, in_order


class FoldedCore(SerialCore):
    """Nothing in it stalls. Cycles are counted from that in which a word of weights is read."""

    def __init__(self, design: ScoringDesign, program: Program) -> None:
        super().__init__(design)
        self._program, self._fields = program, design.ports.input.fields

    def scores(self, m: Module, platform: Any, idle: Value) -> tuple[Any, Any]:
        program, contents = self._program, self._program.contents()

        def read(name: str, step: Any) -> Any:
            return in_order(m, name, program.shapes[name], contents[name], idle, step)

        running = Signal()
        weights = read("weights", running)
        with m.If(idle | (weights.addr == program.shapes["weights"][0] - 2)):
            m.d.sync += running.eq(idle)
        # A memory's output heeds no reset, so it counts for nothing in the cycle after one.
        last = weights.data[0] & ~idle
        starts = read("starts", last).data
        between = flag(m, last, 2)
        ending = flag(m, between, program.sum_cycles - 4)
        ended = flag(m, ending, 2)
        biases = read("biases", ending).data

        sums = Signal(program.sum_bits, reset_less=True)
        layer = delayed(m, biases[: program.layer_bits], 1)
        from_sample = flag(m, starts[0] & ~idle, 2)
        operands = self._sample(m, idle, from_sample)
        if len(program.words) > 1:
            address = Signal(program.start_bits, reset_less=True)
            m.d.sync += address.eq(Mux(between, starts[1:], address + 1))
            stored = self._activations(m, idle, address, ended, layer, sums.as_signed())
            operands = [Mux(from_sample, *pair) for pair in zip(operands, stored, strict=True)]

        inputs = {f"operand{at}": delayed(m, each, 1) for at, each in enumerate(operands)}
        digits = (weights.data[1:].word_select(at, 2) for at in range(len(weights.data) // 2))
        for lane in range(program.macs):
            inputs |= {f"digit{lane}_{place}": next(digits) for place in range(program.places)}
        product = program.dot.build(m, inputs, 1)["sum"]
        m.d.sync += sums.eq(Mux(ended, biases[program.layer_bits :], sums) + product)

        final, score = program.fixed.layers[-1], Signal(program.fixed.reading.bits)
        m.d.comb += score.eq(sums[final.shift :])
        return ended & (layer == len(program.words)), score

    def _sample(self, m: Module, idle: Value, turn: Value) -> list[Any]:
        """A word of the sample, which is held in a ring that goes round once for each unit."""
        fixed, macs = self._program.fixed, self._program.macs
        bits = fixed.layers[0].inputs.bits
        ring = Signal(self._program.words[0] * macs * bits, reset_less=True)
        parts = zip(self._fields, fixed.dropped.tolist(), fixed.padding.tolist(), strict=True)
        with m.If(idle):
            m.d.sync += ring.eq(
                Cat(Cat(Const(0, zeros), self.i.payload[f.span][low:]) for f, low, zeros in parts)
            )
        with m.Elif(turn):
            m.d.sync += ring.eq(ring.rotate_right(macs * bits))
        return [ring.word_select(lane, bits) for lane in range(macs)]

    def _activations(
        self, m: Module, idle: Value, address: Value, ended: Any, layer: Any, sums: Any
    ) -> list[Any]:
        """Store the activation of each hidden unit, and return the word at ``address``."""
        program, hidden = self._program, self._program.fixed.layers[:-1]
        depth, width = program.shapes["activations"]
        bits = width // program.macs
        shifted = Array(sums.shift_right(each.shift) for each in [hidden[0], *hidden])
        value = delayed(m, Value.cast(shifted[layer] if hidden[1:] else shifted[0]), 1)
        if squashing := hidden[0].squashing:
            code = squashing.table.read(m, value)
        else:
            code = delayed(m, Mux(value < 0, 0, value)[:bits], 1)
        wanted = ended & (layer != 0) & (layer <= len(hidden))
        valid = flag(m, wanted, 1 + program.activation_cycles)

        write, read = simple_memory(m, width, depth)
        word, full = Signal(width, reset_less=True), Signal()
        lane = counter(m, "lane", program.macs, idle | (valid & full), valid)
        with m.If(valid):
            m.d.sync += word.eq(Cat(word[bits:], code))
        filled = flag(m, valid & full, 1)
        m.d.comb += [
            full.eq(lane == program.macs - 1),
            write.addr.eq(counter(m, "filling", depth, idle, filled)),
            write.data.eq(word),
            write.en.eq(filled),
            read.addr.eq(address),
        ]
        return [read.data.word_select(at, bits) for at in range(program.macs)]
