"""The outside of a folded core, which works on one sample at a time and for many cycles."""

from abc import abstractmethod
from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value

from fanin.hdl.core import Core
from fanin.hdl.scoring import ScoringDesign


class SerialCore(Core):
    """Takes a sample, keeps the largest of its scores as they come, and offers the answer.

    The design's latency is one more than the cycle of its last score, counting the cycle that
    takes the sample as 0. Its interval is one more again, and it is ``one_at_a_time``.
    """

    def __init__(self, design: ScoringDesign) -> None:
        super().__init__(design)
        self._count = max(len(design.labels), 1)
        self._continuous, self._scores_out = design.continuous, design.scores_out

    @abstractmethod
    def scores(self, m: Module, platform: Any, idle: Value) -> tuple[Any, Any]:
        """Add the arithmetic. Returns a bit that is high once for each score, and that score.

        Scores are unsigned, as wide as their field, and in the order of the classes. The sample
        is ``self.i.payload`` in the last cycle of ``idle``. That may be the only one, even
        straight after a reset, and it must be enough to bring the arithmetic back to its start.
        """

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        taken, done = Signal(), Signal()
        m.d.comb += [self.i.ready.eq(~taken), self.o.valid.eq(taken & done)]
        valid, score = self.scores(m, platform, self.i.ready)

        index = Signal(range(self._count))
        winner = Signal.like(index, reset_less=True)
        best = Signal(len(score), reset_less=True)
        every = Signal(len(score) * self._count, reset_less=True)
        with m.If(~taken):
            m.d.sync += [taken.eq(self.i.valid), done.eq(0), index.eq(0)]
        with m.Elif(done):
            m.d.sync += taken.eq(~self.o.ready)
        with m.Elif(valid):
            m.d.sync += [
                index.eq(index + 1),
                done.eq(index == self._count - 1),
                every.eq(Cat(every[len(score) :], score)),
            ]
            with m.If((index == 0) | (score > best)):
                m.d.sync += [best.eq(score), winner.eq(index)]

        answer = best if self._continuous else Cat(winner, *[every] * self._scores_out)
        m.d.comb += self.o.payload.eq(answer)
        for probe in self.probes.values():
            m.d.comb += [probe.payload.eq(every), probe.valid.eq(self.o.valid & self.o.ready)]
        return m
