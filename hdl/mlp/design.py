"""The designs of every kind whose golden model is a perceptron."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fanin.errors import FitError, InputError, counted
from fanin.golden.arrays import Floats
from fanin.golden.mlp.network import Perceptron
from fanin.golden.quantiser import Quantiser
from fanin.golden.ram.room import USUAL, BlockRam, Room
from fanin.hdl.beats import Field
from fanin.hdl.bounded import BoundedDesign
from fanin.hdl.classifier import labels_of
from fanin.hdl.design import Label
from fanin.hdl.mlp.folded import FoldedCore
from fanin.hdl.mlp.network import FixedNetwork, WordLengths
from fanin.hdl.mlp.parallel import Parallel, ParallelCore, estimated_luts
from fanin.hdl.mlp.precision import choose_words
from fanin.hdl.mlp.program import Program

#: Stands for no folding, where a number of multipliers is asked for.
PARALLEL = "all"
MOST_MACS = 256
#: The search for common sums, and synthesis, would take too long past this estimate.
MOST_PARALLEL_LUTS = 500_000

_USUAL_LUTS = 3000


@dataclass(frozen=True, eq=False)
class MlpDesign(BoundedDesign):
    """Folded onto ``macs`` multipliers, or with none, fully parallel.

    The integers all follow from the golden ``network`` and the word ``lengths``.
    """

    kind: ClassVar[str] = "mlp"
    advice: ClassVar[str] = "Give a smaller --luts or --macs, a larger --error or fewer --hidden."

    network: Perceptron
    features: tuple[str, ...]
    quantisers: tuple[Quantiser, ...]
    #: For each feature, whether it held only whole numbers.
    whole: tuple[bool, ...]
    labels: tuple[Label, ...]
    lengths: WordLengths
    macs: int | None
    lut_inputs: int = 4
    scores_out: bool = False

    def __post_init__(self) -> None:
        inputs, *_, outputs = self.network.sizes
        if {len(self.features), len(self.quantisers), len(self.whole)} != {inputs}:
            raise InputError("A design needs a name and a quantiser for each feature")
        if (outputs, len(self.labels)) != ((1, 0) if self.continuous else (max(outputs, 2),) * 2):
            raise InputError(f"{outputs} scores cannot have {len(self.labels)} labels")
        if self.lut_inputs not in range(3, 7):
            raise InputError(f"A LUT has 3 to 6 inputs, not {self.lut_inputs}")
        _check_macs(self.macs)
        luts = estimated_luts(self.fixed)
        if self.macs is None and luts > MOST_PARALLEL_LUTS:
            raise FitError(
                f"Fully parallel, this network would take about {luts:,.0f} LUTs, and the limit "
                f"is {MOST_PARALLEL_LUTS:,}. Fold it with --macs."
            )

    @classmethod
    def check_lowering(cls, **options: Any) -> None:
        error = options.get("error")
        if error is not None and not (isinstance(error, Real) and 0 < float(error) < np.inf):
            raise InputError(f"--error must be above 0, not {error!r}")
        _check_macs(_folding(options.get("macs")))

    @classmethod
    def lower(
        cls,
        estimator: Any,
        features: Sequence[str],
        *,
        error: float | None = None,
        macs: int | str | None = None,
        luts: int | None = None,
        room: int = _USUAL_LUTS,
        ram: Sequence[Room] = (USUAL,),
        lut_inputs: int = 4,
    ) -> Self:
        """From an estimator's ``network_``, ``sample_`` and any ``classes_``.

        No score will be further than ``error`` from the golden model's. With no ``macs``, the form
        is the fastest that should fit ``luts``, or else ``room``, and the first ``ram`` that can.
        """
        cls.check_lowering(error=error, macs=macs)
        choice = choose_words(estimator.network_, estimator.sample_, error)
        if macs is None and choice.luts > (luts or room):
            # Each LUT of a multiplier brings a register or more, and a full device routes slowly.
            macs = _most_macs(choice.fixed, luts or room // 2, ram, strict=bool(luts))
        labels = () if cls.continuous else labels_of(estimator)
        parts = choice.quantisers, choice.whole, labels, choice.lengths
        return cls(estimator.network_, tuple(features), *parts, _folding(macs), lut_inputs)

    @cached_property
    def fixed(self) -> FixedNetwork:
        return FixedNetwork(self.network, self.quantisers, self.whole, self.lengths)

    @cached_property
    def _form(self) -> Parallel | Program:
        if self.macs is None:
            return Parallel.of(self.fixed, self.ports, self.lut_inputs)
        return Program(self.fixed, self.macs)

    def component(self) -> ParallelCore | FoldedCore:
        form = self._form
        return ParallelCore(form) if isinstance(form, Parallel) else FoldedCore(self, form)

    @property
    def latency(self) -> int:
        return self._form.latency

    @property
    def interval(self) -> int:
        return self.latency + 1 if self.macs else 1

    @property
    def one_at_a_time(self) -> bool:
        return self.macs is not None

    @property
    def memories(self) -> Sequence[tuple[int, int]]:
        return [Program(self.fixed, self.macs).shapes["weights"]] if self.macs else ()

    @property
    def _score_field(self) -> Field:
        reading = self.fixed.reading
        return Field("score", reading.bits, float(reading.offset[0]), float(reading.step[0]))

    @cached_property
    def used_bits(self) -> tuple[int, ...]:
        fields = zip(self.ports.input.fields, self.fixed.dropped.tolist(), strict=True)
        return tuple(bit for f, dropped in fields for bit in range(f.lsb + dropped, f.span.stop))

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        low, high = super()._ends
        return low, high - self.whole

    def _saturated(self, values: NDArray[Any]) -> Floats:
        """A field of whole numbers cannot carry a fraction, so the golden model drops it too."""
        within, low = super()._saturated(values), self._ends[0]
        return np.where(self.whole, low + np.floor(within - low), within)

    def floored(self, values: NDArray[Any]) -> int:
        lost = super()._saturated(values) != self._saturated(values)
        return int(lost[:, self._columns].sum())

    @property
    def summary(self) -> str:
        layers = self.fixed.layers
        sizes = " → ".join(f"{size:,}" for size in (len(self._columns), *self.network.sizes[1:]))
        form = f"folded onto {counted(self.macs, 'multiplier')}" if self.macs else "fully parallel"
        weights = max(int(abs(layer.weights).max()).bit_length() + 1 for layer in layers)
        words = [f"{layers[0].inputs.bits}-bit inputs", f"{weights}-bit weights"]
        if layers[1:]:
            bits = max(layer.outputs.bits for layer in layers[:-1])
            words.append(f"{bits}-bit {self.network.activation}")
        return f"{sizes}, {form}; {', '.join(words)}; within {self.fixed.worst_error:.3g} at worst"


def _folding(macs: Any) -> Any:
    """The option as a design holds it: None for no folding, and NumPy's integers as Python's."""
    return None if macs == PARALLEL else np.asarray(macs).tolist()


def _check_macs(macs: object) -> None:
    if macs is not None and not (type(macs) is int and 1 <= macs <= MOST_MACS):
        raise InputError(f"--macs is 1 to {MOST_MACS}, or {PARALLEL}, not {macs!r}")


def _most_macs(fixed: FixedNetwork, luts: int, rams: Sequence[Room], *, strict: bool) -> int:
    """If no RAM holds the weights, a build says by how much."""
    widest = max(len(layer.weights) for layer in fixed.layers)
    counts = [count for count in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64) if count <= widest]
    programs = [Program(fixed, count) for count in counts]
    small = [program for program in programs if program.estimated_luts <= luts]
    if strict and programs[0].estimated_luts > 1.5 * luts:
        raise FitError(
            f"Even on one multiplier this network takes about {programs[0].estimated_luts:,} LUTs, "
            f"not {luts:,}. The core holds a whole sample, so give fewer features, or a larger "
            "--luts or --board."
        )
    for ram in (each for each in rams if isinstance(each, BlockRam)):
        if held := [p for p in small if ram.needed(p.shapes.values()) <= ram.blocks]:
            small = held
            break
    return min(small or programs[:1], key=lambda program: program.latency).macs


class MlpRegressionDesign(MlpDesign):
    kind: ClassVar[str] = "mlp-regression"
    continuous: ClassVar[bool] = True


class TreePerceptronDesign(MlpDesign):
    kind: ClassVar[str] = "tree-perceptron"


class TreeSharedDesign(MlpDesign):
    kind: ClassVar[str] = "tree-shared"


class CodingLayerDesign(MlpDesign):
    kind: ClassVar[str] = "coding-layer"
