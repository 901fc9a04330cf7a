"""Plain statements of what a design does, against which its Verilog is proved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux, Signal

from fanin.hdl.circuit import Circuit, Net


@dataclass(frozen=True, eq=False)
class Step:
    """``logic(m, bits)`` is an Amaranth value of what the step before made, or of the input beat.

    The last step makes the output beat. Any other names the ``nets`` of a ``circuit`` of tables
    that hold what it makes, so that a proof can take the steps one at a time.
    """

    name: str
    statement: str
    logic: Callable[[Module, Any], Any]
    circuit: Circuit | None = None
    nets: Sequence[Net] = ()
    #: If it adds up the words in each of so many equal groups, that is proved by algebra.
    tallies: int = 0
    tally_bits: int = 1


def named(m: Module, value: Any) -> Signal:
    """A signal for ``value``. Amaranth would write an expression out again at each use."""
    signal = Signal(value.shape())
    m.d.comb += signal.eq(value)
    return signal


def first_largest(m: Module, scores: Sequence[Any]) -> Any:
    """The index of the largest score, by one pass from the first to the last."""
    best, winner = scores[0], Signal(range(len(scores)))
    for index, score in enumerate(scores[1:], 1):
        with m.If(score > best):
            m.d.comb += winner.eq(index)
        best = named(m, Mux(score > best, score, best))
    return winner
