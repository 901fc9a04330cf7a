"""The core of a network that learns: commands, addresses, nodes, an answer and a queue."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from fanin.hdl.beats import Field
from fanin.hdl.core import Core
from fanin.hdl.pipeline import delayed, unstalled
from fanin.hdl.queue import Queue
from fanin.hdl.ram.nodes import RamNodes
from fanin.hdl.ram.sequencer import ACCESS, Sequencer

if TYPE_CHECKING:
    from fanin.hdl.ram.design import RamDesign

#: A field of the input, as it is that many cycles before the nodes give their words for it.
Sample = Callable[[Field, int], Any]


@dataclass(frozen=True, eq=False)
class Answer:
    """What a kind makes of the nodes' words, its ``answer_latency`` after they come."""

    prediction: Value
    #: The one word that was not blanked.
    word: Value
    #: Each with the cycle after the words in which it is right.
    probes: Mapping[str, tuple[Value, int]] = field(default_factory=dict)
    #: Each node's operand, where the kind has a gap. They come one cycle before the gap ends.
    corrections: Sequence[Value] = ()


class RamCore(Core):
    """One reply for each command, in order.

    Nothing behind the sequencer stalls, so no enable has to reach every block RAM in one cycle.
    """

    def __init__(self, design: RamDesign) -> None:
        super().__init__(design)
        self._design = design

    @staticmethod
    def words_at(design: RamDesign) -> int:
        """Cycles from the start of an access until the nodes give their words."""
        return max(design.address_plan.latency + RamNodes.latency, design.sample_lead)

    @classmethod
    def in_flight(cls, design: RamDesign) -> int:
        """Cycles from taking a command until its reply is at the queue."""
        return 2 + cls.words_at(design) + design.answer_latency

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self._design
        words_at = self.words_at(design)
        m.submodules.sequencer = start = Sequencer(
            design.ports.input, address=design.place[0], gap=design.gap, sweeps=design.sweeps
        )
        wiring.connect(m, wiring.flipped(self.i), start.i)
        access, replies = [start.access], [start.replies]
        for _ in range(words_at + design.answer_latency):
            access.append(ACCESS(delayed(m, access[-1].as_value(), 1)))
            replies.append(delayed(m, replies[-1], 1, reset_less=False))

        nodes = self._nodes(m, platform, start)

        def sample(part: Field, lead: int) -> Any:
            return delayed(m, start.data[part.span], words_at - lead)

        answer = design.answer(m, platform, nodes.word, sample)
        corrections = self._corrections(m, answer, access)
        self._operands(m, start, nodes, corrections, access[words_at - 1].learns)
        for name, (value, cycle) in answer.probes.items():
            probe, at = self.probes[name], words_at + cycle
            m.d.comb += [probe.payload.eq(value), probe.valid.eq(replies[at] & access[at].answers)]

        reply = Mux(access[-1].answers, answer.prediction, Mux(access[-1].reads, answer.word, 0))
        m.submodules.queue = queue = Queue(width=len(reply), in_flight=self.in_flight(design))
        m.d.comb += [
            queue.entry.eq(delayed(m, reply, 1)),
            queue.valid.eq(delayed(m, replies[-1], 1, reset_less=False)),
            start.room.eq(queue.room),
            queue.advance.eq(self.o.ready | ~queue.held),
            self.o.valid.eq(queue.held),
            self.o.payload.eq(queue.item),
        ]
        return m

    def _nodes(self, m: Module, platform: Any, start: Sequencer) -> RamNodes:
        design, plan = self._design, self._design.address_plan
        m.submodules.nodes = nodes = RamNodes(
            tables=design.packed_tables(),
            operand_bits=design.operand_bits,
            rule=design.rule,
        )
        wait = self.words_at(design) - RamNodes.latency - plan.latency
        inputs = Signal(len(plan.circuit.inputs))
        m.d.comb += inputs.eq(delayed(m, Cat(start.data, start.address, start.access), wait))
        outputs, _ = unstalled(m, platform, plan, inputs)
        for k, (address, write, blank) in enumerate(
            zip(nodes.address, nodes.write, nodes.blank, strict=True)
        ):
            m.d.comb += Cat(address, write, blank).eq(outputs.word_select(k, len(address) + 2))
        return nodes

    def _corrections(self, m: Module, answer: Answer, access: Sequence[Any]) -> Sequence[Any]:
        """Each node's operand. ``access[n]`` is the one that started ``n`` cycles ago."""
        return answer.corrections

    def _operands(
        self, m: Module, start: Sequencer, nodes: RamNodes, corrections: Sequence[Any], learns: Any
    ) -> None:
        design = self._design
        shared = Signal(design.operand_bits)
        with m.If(start.access.loads):
            m.d.comb += shared.eq(design.loaded(start.data[: design.tables.word_bits]))
        if design.targets:
            with m.Elif(start.access.learns):
                m.d.comb += shared.eq(design.addend(start.data[design.target.span]))
        operand = delayed(m, shared, self.words_at(design) - 1)
        for k, port in enumerate(nodes.operand):
            m.d.comb += port.eq(Mux(learns, corrections[k], operand) if corrections else operand)
