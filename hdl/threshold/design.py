"""What the designs that need no training share: whole numbers in, threshold gates, bits out."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fanin.errors import counted
from fanin.golden.threshold.comparison import number_range
from fanin.golden.threshold.formulas import Estimate, Theory
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.numbers import binary_digits, number_type
from fanin.hdl.beats import Beats
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.design import OUTPUT, Golden, Response, Stimulus
from fanin.hdl.pipeline import LOGIC_DEPTH, Plan, PlannedDesign, check_logic_depth
from fanin.hdl.specification import Step
from fanin.hdl.threshold.gates import check_form, place

#: Up to this many input bits, every input is sent.
EXHAUSTIVE_BITS = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdDesign(PlannedDesign):
    """Input fields of one width and sign, and one-bit outputs.

    The golden model is ``network``, on the bits of the fields. The integer design is ``decide``,
    which says what the network is for and knows nothing of its gates.
    """

    whole_numbers: ClassVar[bool] = True
    #: What it does, in words.
    statement: ClassVar[str]

    form: str = "auto"
    #: Gates between registers. With None, the design is combinational.
    logic_depth: int | None = LOGIC_DEPTH

    def __post_init__(self) -> None:
        check_form(self.form, self.network.cost.largest_fan_in)
        check_logic_depth(self.logic_depth)

    @property
    @abstractmethod
    def network(self) -> ThresholdNetwork: ...

    @property
    def estimate(self) -> Estimate | None:
        """The paper's formula for this design, if it has one."""
        return None

    @abstractmethod
    def decide(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The outputs for rows of input codes."""

    @abstractmethod
    def plainly(self, beat: Any) -> Any:
        """:meth:`decide`, as the plainest Amaranth expression of an input beat."""

    @property
    def specification(self) -> Sequence[Step]:
        return [Step("answer", self.statement, lambda m, beat: self.plainly(beat))]

    @abstractmethod
    def directed(self, rng: np.random.Generator) -> tuple[str, NDArray[Any]]:
        """Rows that are aimed at this kind's weak spots, and the name of that aim."""

    @property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(field.name for field in self.ports.input.fields)

    @property
    def theory(self) -> Theory | None:
        return Theory(self.estimate, self.network.cost)

    @cached_property
    def _range(self) -> tuple[int, int]:
        field = self.ports.input.fields[0]
        return number_range(field.width, field.signed)

    def build(self, circuit: Circuit, inputs: Sequence[Net]) -> list[Net]:
        """Add the design to ``circuit``, and return its outputs."""
        return place(circuit, self.network, inputs, self.form, stages=True)

    @cached_property
    def plan(self) -> Plan:
        circuit = Circuit(input_bits=self.network.inputs)
        return Plan(circuit, self.build(circuit, circuit.inputs), {}, self.logic_depth, apart=True)

    @property
    def gates_summary(self) -> str:
        cost = self.network.cost
        return f"{counted(cost.size, 'gate')}, {cost.depth} deep"

    def _saturate(self, values: NDArray[Any]) -> NDArray[Any]:
        wanted = number_type(self.ports.input.fields[0].width)
        exact: NDArray[Any] = values.astype(
            object if values.dtype == object else wanted, copy=False
        )
        # Bare Python integers of 64 bits would be taken for NumPy's.
        least, most = (np.array(end, exact.dtype) for end in self._range)
        return np.asarray(np.clip(exact, least, most), wanted)

    def encode(self, values: NDArray[Any]) -> Stimulus:
        codes = self._saturate(values)
        return Stimulus(self.ports.input.pack(codes), values, int((codes != values).sum()))

    def run(self, state: None, beats: Beats) -> tuple[None, Response]:
        return None, {OUTPUT: self.ports.output.pack(self.decide(self.ports.input.unpack(beats)))}

    def golden(self, state: None, values: NDArray[Any]) -> Mapping[str, Golden]:
        bits = binary_digits(self._saturate(values), self.ports.input.fields[0].width)
        return {OUTPUT: Golden(self.network.evaluate(bits))}

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        (least, most), fields = self._range, len(self.features)
        if self.network.inputs <= EXHAUSTIVE_BITS:
            every = np.indices([most - least + 1] * fields).reshape(fields, -1).T + least
            yield from (("exhaustive", rows) for rows in self.batches(every))
        else:
            aim, rows = self.directed(rng)
            yield from ((aim, batch) for batch in self.batches(rows))
        ends = np.array([least, most, least - 1, most + 1, -(1 << 1100), 1 << 1100], object)
        yield "extremes", ends[rng.integers(len(ends), size=(200, fields))]
