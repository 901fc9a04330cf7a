"""What the designs that learn share: their commands, their tables, and how both are checked."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Const, Module
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.quantiser import quantise
from fanin.golden.ram.room import MODEL_FILE, Tables
from fanin.hdl.beats import Beats, Field, Stream, side_by_side
from fanin.hdl.circuit import Circuit
from fanin.hdl.design import OUTPUT, Command, Design, Golden, Ports, Response, Stimulus
from fanin.hdl.pipeline import Plan
from fanin.hdl.queue import Queue
from fanin.hdl.ram.addresses import AddressGenerator
from fanin.hdl.ram.core import Answer, RamCore, Sample
from fanin.hdl.ram.nodes import Rule
from fanin.hdl.ram.sequencer import ACCESS, CODE_BITS, Code
from fanin.hdl.ram.stimuli import Exercises

# Addresses cross the whole device, which leaves time for two levels of logic in a cycle.
_ADDRESS_DEPTH = 2

#: The state: nodes × entries × the fields of a word.
Words = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Lesson:
    """Rows to predict in turn. Where ``learns``, the row is then learnt as ``y``.

    For a classifier, ``y`` is the index of a label.
    """

    X: NDArray[Any]
    y: NDArray[Any]
    learns: Booleans


class RamDesign(Design):
    """A golden ``network`` with integer words. Its tables are the starting state.

    A subclass gives the word, the rule that updates it, and the answer: each in integers, as
    logic, and in the golden model's terms.
    """

    advice: ClassVar[str] = "Train with fewer --nodes or --address-bits."

    network: Any
    lut_inputs: int

    def __post_init__(self) -> None:
        if len(self.features) != len(self.network.addressing.quantisers):
            raise InputError("A design needs a name for each feature")
        if self.lut_inputs not in (4, 6):
            raise InputError(f"A LUT has 4 or 6 inputs, not {self.lut_inputs}")
        MODEL_FILE.require(self.tables)
        self.ports  # noqa: B018

    @property
    @abstractmethod
    def word(self) -> tuple[Field, ...]:
        """An entry of a table, from bit 0."""

    @property
    @abstractmethod
    def _target(self) -> Field:
        """What a sample is learnt as."""

    @property
    @abstractmethod
    def _answer_fields(self) -> Sequence[Field]: ...

    @property
    def _probes(self) -> Mapping[str, Stream]:
        return {}

    @abstractmethod
    def _target_codes(self, y: NDArray[Any]) -> tuple[Integers, int]:
        """The codes, and how many saturated."""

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
    def generator(self) -> AddressGenerator:
        return AddressGenerator.of(self.network.addressing)

    @cached_property
    def tables(self) -> Tables:
        addressing = self.network.addressing
        stored = sum(getattr(self.network, name)[0, 0].nbytes for name in self.network.TABLES)
        return Tables(addressing.nodes, addressing.address_bits, self.word[-1].span.stop, stored)

    @cached_property
    def _lesson_fields(self) -> tuple[Field, ...]:
        quantisers = self.network.addressing.quantisers
        sample = (
            Field(self.features[column], quantiser.width, quantiser.offset, quantiser.scale)
            for column in self.generator.features
            for quantiser in [quantisers[column]]
        )
        return side_by_side([*sample, self._target])

    @property
    def target(self) -> Field:
        """It follows the sample."""
        return self._lesson_fields[-1]

    @cached_property
    def place(self) -> tuple[Field, ...]:
        """The address and the node of an entry, which follow a word."""
        address = Field("address", self.tables.address_bits)
        node = Field("node", max(self.tables.nodes - 1, 1).bit_length())
        return side_by_side([*self.word, address, node])[-2:]

    @cached_property
    def ports(self) -> Ports:
        operands = (self.target, *self.word, *self.place)
        sink = Stream(self._lesson_fields[:-1], CODE_BITS, operands=operands)
        source = Stream(side_by_side(self._answer_fields), operands=self.word)
        return Ports(sink, source, self._probes)

    @cached_property
    def commands(self) -> Mapping[str, Command]:
        return {
            "predict": Command(Code.PREDICT),
            "learn": Command(Code.LEARN, self.interval, (self.target,), writes=True),
            "clear": Command(Code.CLEAR, self.tables.depth, writes=True),
            "read": Command(Code.READ, 1, self.place, self.word),
            "load": Command(Code.LOAD, 1, (*self.word, *self.place), writes=True),
        }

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
        fields = dict(
            zip(self.generator.features, (data[f.span] for f in sink.fields), strict=True)
        )
        outputs = []
        for k, bits_k in enumerate(self.generator.build(circuit, fields, direct, given)):
            chosen = circuit.equals(data[node.span], k)
            # Gates and not a table, which in a simulator is X whenever an idle port's data is.
            write = circuit.cell([learns, clears, loads, chosen], _either_or_both)
            others = circuit.function([chosen], lambda x: 1 - x[0])
            outputs += [
                *bits_k,
                write,
                circuit.function([clears, loads, reads, others], _either_or_both),
            ]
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
        return self.gap + 1

    def component(self) -> RamCore:
        return RamCore(self)

    def packed_tables(self) -> list[list[int]]:
        """Each node's first contents, with a number for each word."""
        layout = Stream(self.word)
        return [
            [int.from_bytes(word.tobytes(), "little") for word in layout.pack(table)]
            for table in self.initial_state()
        ]

    def _stimulus(self, fields: Sequence[Field], codes: Any, commands: Any) -> Stimulus:
        beats = self.ports.input.view(fields).pack(codes, user=commands)
        return Stimulus(beats, cycles=self.cycles(beats))

    def cycles(self, beats: Beats) -> int:
        """How long these commands take when nothing stalls."""
        codes = self.ports.input.unpack_side_band(beats)["tuser"]
        longer = (
            (command.cycles - 1) * (codes == command.code) for command in self.commands.values()
        )
        return len(beats) + int(sum(extra.sum() for extra in longer))

    def _sample_codes(self, X: NDArray[Any]) -> tuple[Integers, int]:
        quantisers, columns = self.network.addressing.quantisers, self.generator.features
        return quantise(X, columns, [quantisers[column] for column in columns])

    def encode(self, values: NDArray[Any]) -> Stimulus:
        codes, saturated = self._sample_codes(values)
        return Stimulus(self.ports.input.pack(codes), values, saturated, len(values))

    def teach(self, X: NDArray[Any], y: NDArray[Any], learns: Booleans | None = None) -> Stimulus:
        """Commands that learn each row, or only predict it where ``learns`` is false."""
        learns = np.ones(len(X), bool) if learns is None else learns
        (codes, outside), (targets, beyond) = self._sample_codes(X), self._target_codes(y)
        stimulus = self._stimulus(self._lesson_fields, np.column_stack([codes, targets]), learns)
        return replace(stimulus, values=Lesson(X, y, learns), saturated=outside + beyond)

    def clear(self) -> Stimulus:
        return self._stimulus(self.place, [[0, 0]], Code.CLEAR)

    def read(self, nodes: Integers, addresses: Integers) -> Stimulus:
        return self._stimulus(self.place, np.column_stack([addresses, nodes]), Code.READ)

    def load(self, nodes: Integers, addresses: Integers, words: Integers) -> Stimulus:
        codes = np.column_stack([words, addresses, nodes])
        return self._stimulus(self.word + self.place, codes, Code.LOAD)

    def _entries(self) -> Iterator[tuple[Integers, Integers]]:
        every = np.arange(self.tables.nodes * self.tables.depth)
        return (np.divmod(part, self.tables.depth) for part in self.batches(every))

    def dump(self) -> Iterator[Stimulus]:
        """Commands that read every entry, for :meth:`with_replies`."""
        return itertools.starmap(self.read, self._entries())

    def upload(self) -> Iterator[Stimulus]:
        """Commands that put this design's tables into a core of the same wiring."""
        return (self.load(*entries, self.initial_state()[entries]) for entries in self._entries())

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
                sample, targets = codes[:, :-1], np.ascontiguousarray(codes[:, -1])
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


def _either_or_both(x: Any) -> Any:
    return x[0] | x[1] | x[2] & x[3]
