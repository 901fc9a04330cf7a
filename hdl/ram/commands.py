"""The ports of a design that learns, and the beats of each of its commands."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.quantiser import quantise
from fanin.golden.ram.room import Tables
from fanin.hdl.beats import Beats, Field, Stream, side_by_side
from fanin.hdl.design import Command, Design, Ports, Stimulus
from fanin.hdl.ram.addresses import AddressGenerator
from fanin.hdl.ram.sequencer import CODE_BITS, Code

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


class RamCommands(Design):
    """What a host needs to drive the core of a golden ``network``."""

    network: Any

    @property
    @abstractmethod
    def word(self) -> tuple[Field, ...]:
        """An entry of a table, from bit 0."""

    @property
    @abstractmethod
    def _target(self) -> Field | None:
        """What a sample is learnt as, if the design is told."""

    @property
    @abstractmethod
    def _answer_fields(self) -> Sequence[Field]: ...

    @property
    def _probes(self) -> Mapping[str, Stream]:
        return {}

    @abstractmethod
    def _target_codes(self, y: NDArray[Any]) -> tuple[Integers, int]:
        """The codes, as a column if there is a target, and how many saturated."""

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
        return side_by_side([*sample, self._target] if self._target else sample)

    @property
    def targets(self) -> tuple[Field, ...]:
        """The target, which follows the sample, or nothing."""
        return self._lesson_fields[len(self.generator.features) :]

    @property
    def target(self) -> Field:
        return self.targets[0]

    @cached_property
    def place(self) -> tuple[Field, ...]:
        """The address and the node of an entry, which follow a word."""
        address = Field("address", self.tables.address_bits)
        node = Field("node", max(self.tables.nodes - 1, 1).bit_length())
        return side_by_side([*self.word, address, node])[-2:]

    @cached_property
    def ports(self) -> Ports:
        operands = (*self.targets, *self.word, *self.place)
        sample = self._lesson_fields[: len(self.generator.features)]
        sink = Stream(sample, CODE_BITS, operands=operands)
        source = Stream(side_by_side(self._answer_fields), operands=self.word)
        return Ports(sink, source, self._probes)

    @cached_property
    def commands(self) -> Mapping[str, Command]:
        return {
            "predict": Command(Code.PREDICT),
            "learn": Command(Code.LEARN, self.interval, self.targets, writes=True),
            "clear": Command(Code.CLEAR, self.tables.depth, writes=True),
            "read": Command(Code.READ, 1, self.place, self.word),
            "load": Command(Code.LOAD, 1, (*self.word, *self.place), writes=True),
        }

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

    def teach(self, X: NDArray[Any], y: Any = None, learns: Booleans | None = None) -> Stimulus:
        """Commands that learn each row, or only predict it where ``learns`` is false.

        A design that has no target needs no ``y``.
        """
        if y is None and self.targets:
            raise InputError(f"A design of kind {self.kind!r} needs a {self.target.name} to learn")
        y = np.zeros(len(X)) if y is None else y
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
