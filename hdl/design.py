"""The contract between a kind of network and everything that checks, measures or builds it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.ram.room import Tables
from fanin.golden.threshold.formulas import Theory
from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.specification import Step

#: The name of the output port among the streams of a :data:`Response`.
OUTPUT = "output"

#: The name of an output field that is 1 where the design has no estimate to give.
UNADDRESSED = "unaddressed"

#: The beats that appear on the output port and on each probe.
Response = Mapping[str, Beats]

Label = int | str


@dataclass(frozen=True)
class Ports:
    """A core's two streams, and the probes that a bench reads inside it."""

    input: Stream
    output: Stream
    probes: Mapping[str, Stream] = field(default_factory=dict)

    @property
    def watched(self) -> dict[str, Stream]:
        """The streams of a :data:`Response`."""
        return {OUTPUT: self.output, **self.probes}


@dataclass(frozen=True, eq=False)
class Stimulus:
    """Beats to send, and what they stand for where a golden model is to see that."""

    beats: Beats
    values: Any = None
    #: How many of the values lay outside their field's range.
    saturated: int = 0
    #: The most cycles that the beats may take at full rate, if not the interval for each.
    cycles: int | None = None


@dataclass(frozen=True)
class Command:
    """What ``tuser`` is for it, how long it holds the input, and the fields that are its own."""

    code: int
    cycles: int = 1
    inputs: tuple[Field, ...] = ()
    outputs: tuple[Field, ...] = ()
    #: Whether it changes the tables.
    writes: bool = False


@dataclass(frozen=True, eq=False)
class Golden:
    """A floating-point model's values for a stream, as beats × fields.

    The hardware may be off by ``bound``, which is derived from word lengths and broadcasts against
    ``values``. For a decision it is infinite where the model's margin is inside that error.

    Where ``values`` are found a step at a time from the hardware's state, ``free_running`` has the
    first few fields from a model that ran on its own. They are counted, and fail nothing.
    """

    values: NDArray[np.float64]
    bound: float | NDArray[np.float64] = 0.0
    free_running: NDArray[Any] | None = None


@dataclass(frozen=True, eq=False)
class Expectation:
    """What a stimulus should bring. Unless ``bit_for_bit``, ``exact`` only counts the beats."""

    exact: Response
    golden: Mapping[str, Golden]
    bit_for_bit: bool = True


class Behaviour(ABC):
    """What a circuit must do. A bench needs only this, the ports and the Verilog."""

    #: What a failure calls :meth:`run` and :meth:`golden`.
    titles: ClassVar[tuple[str, str]] = "integer design", "golden model"

    def initial_state(self) -> Any:
        return None

    def after_reset(self, state: Any) -> Any:
        """What is left of ``state`` after a reset."""
        return self.initial_state()

    @abstractmethod
    def run(self, state: Any, beats: Beats) -> tuple[Any, Response]:
        """The next state, and all that comes out once ``beats`` have gone in, bit for bit.

        It must leave ``state`` as it was.
        """

    def golden(self, state: Any, values: Any) -> Mapping[str, Golden]:
        """What the floating-point model makes of ``values``, starting from ``state``."""
        return {}

    def expect(self, state: Any, stimulus: Stimulus) -> tuple[Any, Expectation]:
        """The next state, and what both models make of ``stimulus``."""
        golden = {} if stimulus.values is None else self.golden(state, stimulus.values)
        state, response = self.run(state, stimulus.beats)
        return state, Expectation(response, golden)


class Design(Behaviour):
    """A frozen description of a core in integers, with its golden model beside it.

    A subclass is a frozen dataclass, whose fields are what a model file holds. Raw values are
    rows × features, in the order of the training table.
    """

    kind: ClassVar[str]
    #: The name of each column of raw values.
    features: tuple[str, ...]
    #: Whether raw values are whole numbers of any size, which must not pass through a float.
    whole_numbers: ClassVar[bool] = False
    #: Whether its first output estimates a real number.
    continuous: ClassVar[bool] = False
    #: Whether it learns with no labels, so that its first output numbers a cluster.
    unsupervised: ClassVar[bool] = False
    #: What to do about one that is too large for a device.
    advice: ClassVar[str] = "Make a smaller one."

    @classmethod
    def check_lowering(cls, **options: Any) -> None:
        """Refuse options of ``lower`` that are bad for any network. Unknown ones are ignored."""

    @property
    @abstractmethod
    def ports(self) -> Ports: ...

    @property
    @abstractmethod
    def latency(self) -> int:
        """Cycles from the first beat in to the first beat out, when nothing stalls."""

    @property
    def interval(self) -> int:
        """Cycles from one beat in to the next, when nothing stalls."""
        return 1

    @property
    def exact_timing(self) -> bool:
        """If not, the latency and the interval depend on the data, and are upper bounds."""
        return True

    @property
    def independent(self) -> bool:
        """Whether each beat has one answer, which depends on that beat alone."""
        return False

    @property
    def one_at_a_time(self) -> bool:
        """Whether it takes a beat only once the answer to the one before has left."""
        return False

    @property
    def frame(self) -> tuple[int, int] | None:
        """The height and the width of a frame, if rows of raw values are its pixels."""
        return None

    @property
    def lead(self) -> int:
        """How many beats go in before one comes out."""
        return 1

    @property
    def neurons(self) -> int | None:
        """How many like circuits it is made of, if its area is best told for one."""
        return None

    @property
    def line_buffer_bits(self) -> int:
        """RAM that it is sure to need, so that a device too small is refused at once."""
        return 0

    @property
    def memories(self) -> Sequence[tuple[int, int]]:
        """The words and the bits of each other RAM that it is sure to need."""
        return ()

    @property
    def tables(self) -> Tables | None:
        """The RAMs that learn, if it has any."""
        return None

    @property
    def commands(self) -> Mapping[str, Command]:
        """By name, if its input carries more than samples."""
        return {}

    @property
    def pause(self) -> int:
        """The most cycles for which a command can hold the input."""
        return max((command.cycles for command in self.commands.values()), default=0)

    def check_simulable(self) -> None:
        """Raise if a bench could not hold what it must compare."""

    @property
    def class_labels(self) -> tuple[Label, ...] | None:
        """What each code of the first output stands for, if that is a class."""
        return None

    @property
    def clusters(self) -> int:
        """How many clusters its first output can number, if it is unsupervised."""
        return 0

    @property
    def used_bits(self) -> tuple[int, ...]:
        """The bits of an input beat that the core reads."""
        stream = self.ports.input
        return tuple(
            bit
            for part in (*stream.fields, *stream.side_band)
            for bit in range(part.lsb, part.lsb + part.width)
        )

    @property
    def telling_bits(self) -> tuple[int, ...]:
        """The bits of an output beat from which :meth:`completed` can work out the rest."""
        return tuple(range(self.ports.output.beat_bits))

    def completed(self, replies: Beats) -> Beats:
        """Whole output beats, from ones that have only their telling bits and start any frame."""
        return replies

    @property
    @abstractmethod
    def summary(self) -> str:
        """The structure in one line, for a report."""

    @abstractmethod
    def component(self) -> Any:
        """A new Amaranth component with streams ``i`` and ``o``, whose payloads are the beats.

        If there are probes, its ``probes`` maps each name to an always-ready stream.
        """

    @abstractmethod
    def encode(self, values: NDArray[Any]) -> Stimulus:
        """The beats that stand for finite raw ``values``."""

    @abstractmethod
    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """``count`` legal rows of raw values."""

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        """Raw values aimed at what random ones would miss, each batch with the name of its aim."""
        return iter(())

    def random_stimulus(self, rng: np.random.Generator, count: int) -> Stimulus:
        """``count`` legal beats, of every command."""
        return self.encode(self.random_values(rng, count))

    def exercises(self, rng: np.random.Generator) -> Iterator[tuple[str, Stimulus]]:
        """Commands that change the state, each batch with the name of its aim."""
        return iter(())

    def dump(self) -> Iterator[Stimulus]:
        """Commands whose replies show the whole state."""
        return iter(())

    def upload(self) -> Iterator[Stimulus]:
        """Commands that put this design's tables into a core of the same wiring."""
        return iter(())

    def with_replies(self, replies: Beats) -> Self:
        """This design with the tables that a core gave in reply to :meth:`dump`."""
        return self

    def faults(self, rng: np.random.Generator) -> Iterator[Beats]:
        """Runs of beats that break the input's rules, each ending in ones that keep them."""
        return iter(())

    def predict(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The golden model's output fields, from the initial state."""
        return self.golden(self.initial_state(), values)[OUTPUT].values

    @property
    def specification(self) -> Sequence[Step]:
        """From a beat in to its beat out, as plainly as can be, if beats are independent."""
        return ()

    @property
    def theory(self) -> Theory | None:
        """What Beiu's measures make of the design, if it is a network of threshold gates."""
        return None

    def untaught(self) -> Self:
        """The same design, with any tables that learn empty."""
        return self

    def with_scores(self) -> Self:
        """The same design with its scores on the output port."""
        raise InputError(f"A design of kind {self.kind!r} has no scores to put on its port")

    @property
    def batch_rows(self) -> int:
        """How many rows to handle at a time, so that their codes stay in the processor's cache."""
        columns = max(len(self.ports.input.fields), len(self.features) // 3)
        return int(np.clip(2**20 // columns, 64, 16_384))

    def floored(self, values: NDArray[Any]) -> int:
        """How many of ``values`` have a fraction that would count, if their field could hold it."""
        return 0

    def batches(self, values: NDArray[Any]) -> Iterator[NDArray[Any]]:
        rows = self.batch_rows
        return (values[first : first + rows] for first in range(0, len(values), rows))
