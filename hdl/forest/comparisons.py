"""Many comparisons of one wide field with constants, in fewer LUTs than one tree for each.

A constant's low bits matter only while the field's high bits equal its own. So constants whose
high bits differ can share one comparison of the low bits, with an operand that a few of the high
bits look up. Its result stands in for the low bits in each one's own, short comparison.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from fanin.golden.arrays import Integers
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.threshold import at_least, greater

# How many more high bits than a table has inputs.
_SPARE_BITS = (2, 4, 6)
_FEWEST_LOW_BITS = 6
_FEWEST_SHARING = 6


def compare_all(circuit: Circuit, field: Sequence[Net], cuts: Sequence[int]) -> list[Net]:
    """Whether ``field`` is at least each of ``cuts``."""
    splits = [max(cuts).bit_length() - circuit.lut_inputs - spare for spare in _SPARE_BITS]
    splits = [low for low in splits if low >= _FEWEST_LOW_BITS and len(cuts) >= _FEWEST_SHARING]

    def luts(low: int) -> int:
        trial = Circuit(input_bits=len(field), lut_inputs=circuit.lut_inputs)
        return trial.luts(_compare(trial, trial.inputs, cuts, low))

    return _compare(circuit, field, cuts, min([0, *splits], key=luts) if splits else 0)


def _compare(circuit: Circuit, field: Sequence[Net], cuts: Sequence[int], low: int) -> list[Net]:
    """The ``low`` bits are shared wherever enough constants can be told apart."""
    passed: dict[int, Net] = {}
    waiting = np.unique(cuts)
    while low and len(waiting) >= _FEWEST_SHARING:
        places, addresses, chosen = _telling_bits(waiting, low, circuit.lut_inputs)
        if len(chosen) < _FEWEST_SHARING:
            break
        table = np.full(1 << len(places), waiting[chosen[0]])
        table[addresses] = waiting[chosen]
        address = [field[place] for place in places]
        operand = [circuit.lookup(address, table >> place & 1) for place in range(low)]
        reached = circuit.lookup([greater(circuit, operand, field[:low])], [1, 0])
        for cut in waiting[chosen].tolist():
            passed[cut] = at_least(circuit, [reached, *field[low:]], cut >> low << 1 | 1)
        waiting = np.delete(waiting, chosen)
    return [passed[cut] if cut in passed else at_least(circuit, field, cut) for cut in cuts]


def _telling_bits(cuts: Integers, low: int, count: int) -> tuple[list[int], Integers, Integers]:
    """The high bits on which ``cuts`` differ most, what they spell, and a cut for each of that."""
    high = range(low, max(int(cuts.max()).bit_length(), low + count))
    choices = np.array(list(itertools.combinations(high, count)))
    addresses = sum((cuts >> choices[:, [at]] & 1) << at for at in range(count))
    spelt = np.zeros((len(choices), 1 << count), bool)
    np.put_along_axis(spelt, np.asarray(addresses), True, axis=1)
    best = spelt.sum(axis=1).argmax()
    distinct, chosen = np.unique(np.asarray(addresses)[best], return_index=True)
    return choices[best].tolist(), distinct, chosen
