"""The neuron's datapath in fixed point, which both architectures and the integer design share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fanin.golden.pcnn.neuron import Neuron
from fanin.hdl.circuit import address_bits
from fanin.hdl.fixed import ZERO, Formula, Word, lookup, total

PIXEL, FIRED, PULSE, AGE, THRESHOLD = "pixel", "fired", "pulse", "age", "threshold"

# A rounded L matters only to a neuron whose neighbours fired several steps before it, and each
# bit of L is a row of the multiplier. So its error may be this many bits coarser than the others.
_LINKING_SLACK = 3
_TAPS_PER_TABLE = 4


class Datapath:
    """One step of one neuron.

    Its inputs are ``pixel``, its own last pulse ``fired``, a bit ``heard0``, … from each tap,
    and its ``state``. Under fast linking, ``settled0``, … are the taps' pulses of this step.
    Its outputs are ``pulse``, the next state, and ``threshold``.

    Each rounding moves U or θ by at most 2^−``precision`` of full scale. Tarr's threshold is a
    table of the steps since the last pulse, its ``age``, and is exact to the last bit of U.
    """

    def __init__(
        self, neuron: Neuron, *, bands: int, steps: int, pixel_bits: int, precision: int
    ) -> None:
        self._neuron, self._steps, self._precision = neuron, steps, precision
        self._pixel = Word(pixel_bits, 0, (1 << pixel_bits) - 1)
        self.taps = neuron.taps(bands) if neuron.linking_strength or neuron.feeding_gain else []
        memories = {
            "feeding": neuron.feeding_decay,
            "linking": neuron.linking_decay and neuron.linking_strength and self.taps,
            "potential": neuron.potential_decay,
            AGE if neuron.threshold_jump is None else THRESHOLD: True,
        }
        #: The code of each variable at the start of a frame.
        self.initial = {name: 0 for name, kept in memories.items() if kept}
        # θ keeps its errors for many steps, so it gets the bits to absorb them.
        self._threshold_fraction = precision + steps.bit_length() - 1
        if THRESHOLD in self.initial:
            start = math.ldexp(neuron.threshold_start, self._threshold_fraction)
            self.initial[THRESHOLD] = round(start)

        # A decay adds fraction bits at each step, until they are as many as are kept.
        fractions = {name: self._threshold_fraction * (name == THRESHOLD) for name in self.initial}
        while True:
            state = {name: Word(fractions[name], code, code) for name, code in self.initial.items()}
            outputs = self._formula(state).outputs
            if all(outputs[name].fraction == fractions[name] for name in state):
                break
            fractions = {name: outputs[name].fraction for name in state}
        # Each pass widens the state to hold what one more step can make of it.
        for _ in range(steps - 1):
            outputs = self._formula(state).outputs
            state = {name: _widened(word, outputs[name]) for name, word in state.items()}
        self.formula = self._formula(state)
        self.state = {name: self.formula.inputs[name] for name in state}
        #: What a bench sees of a step.
        self.shown = {n: word for n, word in self.formula.outputs.items() if n != AGE}

    @property
    def rounded_threshold(self) -> float:
        """How far the θ that a step starts from may be from what the table stands for."""
        return self.formula.outputs[THRESHOLD].error if AGE in self.state else 0.0

    def _formula(self, state: Mapping[str, Word]) -> Formula:
        neuron, precision = self._neuron, self._precision
        inputs = {PIXEL: self._pixel, FIRED: Word(0, 0, 1)}
        inputs |= {name: replace(word) for name, word in state.items()}
        if AGE in state:
            inputs[AGE] = Word(0, 0, max(self._steps - 1, 1))

        def decayed(name: str, factor: float, fraction: int) -> Word:
            return inputs.get(name, ZERO).times(factor, precision).within(fraction)

        def heard(prefix: str, gain: float, fraction: int) -> Word:
            bits = [
                inputs.setdefault(f"{prefix}{at}", Word(0, 0, 1)) for at in range(len(self.taps))
            ]
            return _weighted(bits, [gain * tap.weight for tap in self.taps], fraction)

        feeding = self._pixel + heard("heard", neuron.feeding_gain, precision)
        feeding = feeding + decayed("feeding", neuron.feeding_decay, precision)
        linking = ZERO
        if neuron.linking_strength and self.taps:
            fraction = precision - _LINKING_SLACK + math.ceil(math.log2(neuron.linking_strength))
            linking = heard(
                "settled" if neuron.fast_linking else "heard", 1, fraction + _LINKING_SLACK
            )
            linking = linking + decayed("linking", neuron.linking_decay, fraction)
        potential = feeding + (feeding * linking).times(neuron.linking_strength, precision)
        if "potential" in state:
            potential = potential.within(precision) + decayed(
                "potential", neuron.potential_decay, precision
            )

        after = {"feeding": feeding, "linking": linking, "potential": potential}
        if neuron.threshold_jump is None:
            waited = inputs[AGE].only_if(lookup([inputs[FIRED]], [1, 0], 0))
            ages = range(waited.high + 1)
            after[AGE] = lookup([waited], [min(age + 1, waited.high) for age in ages], 0)
            levels = [neuron.threshold_start * neuron.threshold_decay ** (age + 1) for age in ages]
            threshold = lookup([waited], levels, max(potential.fraction, precision))
        else:
            fraction = self._threshold_fraction
            jump = lookup([inputs[FIRED]], [0, neuron.threshold_jump], fraction)
            threshold = decayed(THRESHOLD, neuron.threshold_decay, fraction) + jump
        after[THRESHOLD] = threshold
        kept = {
            name: after[name].at(max(word.fraction, after[name].fraction))
            for name, word in state.items()
        }
        return Formula(inputs, {PULSE: potential.above(threshold), THRESHOLD: threshold, **kept})


def _widened(word: Word, later: Word) -> Word:
    return Word(word.fraction, min(word.low, later.low), max(word.high, later.high))


def _weighted(bits: Sequence[Word], weights: Sequence[float], fraction: int) -> Word:
    """The sum of the weights whose bit is 1. Each table takes a LUT's worth of like weights."""
    order = sorted(range(len(bits)), key=weights.__getitem__)
    tables = []
    for first in range(0, len(order), _TAPS_PER_TABLE):
        group = order[first : first + _TAPS_PER_TABLE]
        sums = [weights[at] for at in group] @ address_bits(len(group))
        tables.append(lookup([bits[at] for at in group], sums.tolist(), fraction))
    return total(tables)
