"""What the designs that learn share: their tables, their logic, and how both are checked."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Const, Module
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.options import check_lut_inputs
from fanin.golden.ram.room import MODEL_FILE
from fanin.hdl.beats import Beats, Stream
from fanin.hdl.circuit import Circuit
from fanin.hdl.design import OUTPUT, Golden, Response, Stimulus
from fanin.hdl.pipeline import Plan
from fanin.hdl.queue import Queue
from fanin.hdl.ram.commands import Lesson, RamCommands, Words
from fanin.hdl.ram.core import Answer, RamCore, Sample
from fanin.hdl.ram.nodes import Rule
from fanin.hdl.ram.sequencer import ACCESS, Code
from fanin.hdl.ram.stimuli import Exercises

# Addresses cross the whole device, which leaves time for two levels of logic in a cycle.
_ADDRESS_DEPTH = 2


class RamDesign(RamCommands):
    """A golden ``network`` with integer words. Its tables are the starting state.

    A subclass gives the word, the rule that updates it, and the answer: each in integers, as
    logic, and in the golden model's terms.
    """

    advice: ClassVar[str] = "Train with fewer --nodes or --address-bits."
    #: Whether learning a sample updates every entry in turn, before those that it addresses.
    sweeps: ClassVar[bool] = False

    lut_inputs: int

    def __post_init__(self) -> None:
        if len(self.features) != len(self.network.addressing.quantisers):
            raise InputError("A design needs a name for each feature")
        check_lut_inputs(self.lut_inputs)
        MODEL_FILE.require(self.tables)
        self.ports  # noqa: B018

    @abstractmethod
    def _to_words(self) -> Words:
        """The network's tables, rounded."""

    @abstractmethod
    def _to_network(self, words: Words) -> Any:
        """A new golden network that holds exactly these words."""

    @abstractmethod
    def _present(
        self, words: Words, codes: Integers, addresses: Any, targets: Integers, learns: Booleans
    ) -> Mapping[str, Integers]:
        """The answer and each probe for rows of codes, which are learnt in ``words`` as asked."""

    @abstractmethod
    def _judge(self, network: Any, lesson: Lesson) -> Mapping[str, Golden]:
        """The same in the golden model, with its bounds. ``network`` learns."""

    def answers(self, responses: NDArray[np.float64]) -> NDArray[np.float64]:
        """The output's fields, from what the golden network responds."""
        return responses

    def _legal(self, words: Integers) -> Integers:
        """What is stored when these rows of fields are loaded."""
        return words

    @abstractmethod
    def brims(self, rng: np.random.Generator, count: int) -> Integers:
        """``count`` words at or near the point where they saturate."""

    @abstractmethod
    def random_targets(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """Legal values of ``y``, the ends of its range among them."""

    @property
    @abstractmethod
    def rule(self) -> Rule: ...

    @property
    def operand_bits(self) -> int:
        return self.tables.word_bits

    def addend(self, target: Any) -> Any:
        """The operand that learns a sample, if that is the same for every node."""
        return Const(0)

    def loaded(self, word: Any) -> Any:
        """:meth:`_legal`, as logic."""
        return word

    @property
    def gap(self) -> int:
        """Cycles from predicting a sample to learning it, if learning needs the prediction."""
        return 0

    @property
    def sample_lead(self) -> int:
        """How many cycles before the words :meth:`answer` needs their sample."""
        return 0

    @property
    @abstractmethod
    def answer_latency(self) -> int: ...

    @abstractmethod
    def answer(self, m: Module, platform: Any, words: Sequence[Any], sample: Sample) -> Answer: ...

    @cached_property
    def address_plan(self) -> Plan:
        """From the data, an address and an access, to each node's address, write and blank."""
        sink, (address, node) = self.ports.input, self.place
        bits = sink.data_bits + address.width + ACCESS.size
        circuit = Circuit(input_bits=bits, lut_inputs=self.lut_inputs)
        data, given = (
            circuit.inputs[: sink.data_bits],
            circuit.inputs[sink.data_bits : -ACCESS.size],
        )
        _, learns, clears, reads, loads = circuit.inputs[-ACCESS.size :]
        circuit.begin("code")
        direct = circuit.reduce(np.bitwise_or, [clears, reads, loads])[0]
        wipes = circuit.function([clears, learns], _only_first) if self.sweeps else clears
        fields = dict(
            zip(self.generator.features, (data[f.span] for f in sink.fields), strict=True)
        )
        outputs = []
        for k, bits_k in enumerate(self.generator.build(circuit, fields, direct, given)):
            chosen = circuit.equals(data[node.span], k)
            # Gates and not a table, which in a simulator is X whenever an idle port's data is.
            write = circuit.cell([learns, clears, loads, chosen], _either_or_both)
            others = circuit.function([chosen], lambda x: 1 - x[0])
            blank = circuit.function([wipes, loads, reads, others], _either_or_both)
            outputs += [*bits_k, write, blank]
        return Plan(circuit, outputs, {}, _ADDRESS_DEPTH)

    @cached_property
    def used_bits(self) -> tuple[int, ...]:
        sink, live = self.ports.input, self.address_plan.live()
        nets = self.address_plan.circuit.inputs[: sink.data_bits]
        others = (range(sink.beat_bits)[part.span] for part in sink.operands + sink.side_band)
        read = (bit for bit, net in enumerate(nets) if net in live)
        return tuple(sorted({*read, *itertools.chain(*others), *self._answer_bits}))

    @property
    def _answer_bits(self) -> Sequence[int]:
        """The bits of the sample that :meth:`answer` reads."""
        return ()

    @cached_property
    def latency(self) -> int:
        return RamCore.in_flight(self) + Queue.latency

    @property
    def interval(self) -> int:
        return self.gap + 1 + self.sweeps * self.tables.depth

    def component(self) -> RamCore:
        return RamCore(self)

    def packed_tables(self) -> list[list[int]]:
        """Each node's first contents, with a number for each word."""
        layout = Stream(self.word)
        return [
            [int.from_bytes(word.tobytes(), "little") for word in layout.pack(table)]
            for table in self.initial_state()
        ]

    def with_replies(self, replies: Beats) -> Self:
        """This design with the tables that a core gave in reply to :meth:`dump`."""
        shape = self.initial_state().shape
        if replies.shape != (shape[0] * shape[1], self.ports.output.beat_bytes):
            raise InputError(
                f"The tables are {shape[0] * shape[1]:,} replies of "
                f"{self.ports.output.beat_bytes} bytes, not an array of shape {replies.shape}"
            )
        words = self.ports.output.view(self.word).unpack(replies).reshape(shape)
        return self.with_network(self._to_network(words))

    def with_network(self, network: Any) -> Self:
        return replace(self, network=network)  # type: ignore[type-var]

    def untaught(self) -> Self:
        return self.with_network(self.network.cleared())

    @cached_property
    def _first_words(self) -> Words:
        return self._to_words()

    def initial_state(self) -> Words:
        return self._first_words

    def after_reset(self, state: Words) -> Words:
        return state

    def run(self, state: Words, beats: Beats) -> tuple[Words, Response]:
        sink, source = self.ports.input, self.ports.output
        commands = sink.unpack_side_band(beats)["tuser"]
        learns = commands == Code.LEARN
        commands = np.where(learns | (commands > Code.LOAD), Code.PREDICT, commands)
        if learns.any() or np.isin(commands, (Code.CLEAR, Code.LOAD)).any():
            state = state.copy()
        replies = np.zeros((len(beats), source.beat_bytes), np.uint8)
        probes = {name: [np.zeros((0, p.beat_bytes), np.uint8)] for name, p in self._probes.items()}
        ends = [0, *(np.flatnonzero(np.diff(commands)) + 1), len(beats)]
        for rows in itertools.starmap(slice, itertools.pairwise(ends)):
            command = commands[rows.start]
            if command == Code.CLEAR:
                state[:] = 0
            elif command == Code.PREDICT:
                codes = self._lessons.unpack(beats[rows])
                sample, targets = codes[:, : len(sink.fields)], np.ascontiguousarray(codes[:, -1])
                addresses = self.generator.addresses(sample)
                found = self._present(state, sample, addresses, targets, learns[rows])
                replies[rows] = source.pack(found[OUTPUT])
                for name, probe in self._probes.items():
                    probes[name].append(probe.pack(found[name]))
            else:
                replies[rows] = self._visit(state, beats[rows], loads=command == Code.LOAD)
        return state, {OUTPUT: replies} | {name: np.concatenate(p) for name, p in probes.items()}

    @cached_property
    def _lessons(self) -> Stream:
        return self.ports.input.view(self._lesson_fields)

    def _visit(self, state: Words, beats: Beats, *, loads: bool) -> Beats:
        """Read or load entries. A node that does not exist reads as 0."""
        codes = self.ports.input.view(self.word + self.place).unpack(beats)
        exists = codes[:, -1] < self.tables.nodes
        entries, words = (codes[exists, -1], codes[exists, -2]), np.zeros_like(codes[:, :-2])
        if loads:
            state[entries] = self._legal(codes[exists, :-2])
        else:
            words[exists] = state[entries]
        return self.ports.output.view(self.word).pack(words)

    def golden(self, state: Words, values: NDArray[Any] | Lesson) -> Mapping[str, Golden]:
        """From the tables in ``state``, or from the golden model's own if they are the first."""
        if isinstance(values, Lesson):
            return self._judge(self._to_network(state), values)
        network = self.network if state is self._first_words else self._to_network(state)
        return self._judge(
            network, Lesson(values, np.zeros(len(values)), np.zeros(len(values), bool))
        )

    @cached_property
    def _exercises(self) -> Exercises:
        return Exercises(self)

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        return self._exercises.rows.random(rng, count)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        return self._exercises.corners(rng)

    def random_stimulus(self, rng: np.random.Generator, count: int) -> Stimulus:
        return self._exercises.mixed(rng, count)

    def exercises(self, rng: np.random.Generator) -> Iterator[tuple[str, Stimulus]]:
        return self._exercises.directed(rng)


def _only_first(x: Any) -> Any:
    return x[0] > x[1]


def _either_or_both(x: Any) -> Any:
    return x[0] | x[1] | x[2] & x[3]
