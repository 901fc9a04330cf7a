"""A threshold gate as logic, in each of its forms, and a network of them placed in a circuit."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Const

from fanin.errors import InputError
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.numbers import number_type
from fanin.hdl.circuit import MAX_TABLE_INPUTS, ONE, ZERO, Circuit, Net

FORMS = ("auto", "table", "adder")


def check_form(form: str, fan_in: int) -> None:
    if form not in FORMS:
        raise InputError(f"There is no form {form!r}. Choose from {', '.join(FORMS)}.")
    if form == "table" and fan_in > MAX_TABLE_INPUTS:
        raise InputError(
            f"A gate in the form of a table has a fan-in of at most {MAX_TABLE_INPUTS}, not "
            f"{fan_in}, which would need 2^{fan_in} entries. Use the form 'adder'."
        )


@dataclass(frozen=True)
class _Unate:
    """Logic on positive ``weights``. An input whose bit of ``inverted`` is set is complemented."""

    weights: tuple[int, ...]
    threshold: int
    inverted: int

    def literals(self, bits: Any) -> Any:
        return bits ^ Const(self.inverted, len(bits)) if self.inverted else bits


class _AndOr(_Unate):
    """A gate that needs any one of its inputs, or all of them."""

    def __call__(self, bits: Any) -> Any:
        literals = self.literals(bits)
        return literals.any() if self.threshold <= min(self.weights) else literals.all()


class _AdderTree(_Unate):
    """Each input stands in the column of each 1 in its weight, and a balanced tree adds the rows.

    So weights that are different powers of two share a row, and cost nothing but wire.
    """

    def __call__(self, bits: Any) -> Any:
        literals = [~bit if self.inverted >> at & 1 else bit for at, bit in enumerate(bits)]
        columns: list[list[Any]] = [[] for _ in range(max(self.weights).bit_length())]
        for literal, weight in zip(literals, self.weights, strict=True):
            while weight:
                columns[(weight & -weight).bit_length() - 1].append(literal)
                weight &= weight - 1
        rows = [Cat(*row) for row in itertools.zip_longest(*columns, fillvalue=Const(0, 1))]
        # With this constant added, the sum carries into bit `top` just when the gate fires.
        top = max(self.threshold - 1, sum(self.weights) - self.threshold).bit_length()
        if self.threshold < 1 << top:
            rows.append(Const((1 << top) - self.threshold))
        return balanced_sum(rows)[top]


def balanced_sum(terms: list[Any]) -> Any:
    while len(terms) > 1:
        sums = [a + b for a, b in zip(terms[::2], terms[1::2], strict=False)]
        terms = sums + terms[2 * len(sums) :]
    return terms[0]


def threshold_gate(
    circuit: Circuit,
    inputs: Sequence[Net],
    weights: Sequence[int],
    threshold: int,
    form: str = "auto",
) -> Net:
    """Whether the weighted sum of ``inputs`` reaches ``threshold``.

    The ``form`` is a truth ``table`` or an ``adder`` tree. With ``auto``, a gate is a table if it
    can be, and else an adder tree, unless it is a plain AND or OR.
    """
    terms = [(net, weight) for net, weight in zip(inputs, weights, strict=True) if weight]
    check_form(form, len(terms))
    nets, sizes = [net for net, _ in terms], tuple(abs(weight) for _, weight in terms)
    # w·x is |w|·(not x) − |w|, for a negative w.
    raised = threshold - sum(weight for _, weight in terms if weight < 0)
    if not 0 < raised <= sum(sizes):
        return ONE if raised <= 0 else ZERO
    if form != "adder" and len(terms) <= MAX_TABLE_INPUTS:
        exact: Any = np.array([weight for _, weight in terms], number_type(sum(sizes).bit_length()))
        return circuit.function(nets, lambda bits: exact @ bits >= threshold)
    inverted = sum(1 << at for at, (_, weight) in enumerate(terms) if weight < 0)
    plain = form == "auto" and not min(sizes) < raised <= sum(sizes) - min(sizes)
    return circuit.cell(nets, (_AndOr if plain else _AdderTree)(sizes, raised, inverted))


def place(
    circuit: Circuit,
    network: ThresholdNetwork,
    inputs: Sequence[Net],
    form: str = "auto",
    *,
    stages: bool = False,
) -> list[Net]:
    """Build each gate of ``network`` on ``inputs``, in its own stage if ``stages``.

    Returns the network's outputs.
    """
    nets = list(inputs)
    for gate in network.gates:
        if stages:
            circuit.begin(gate.stage)
        sources = [nets[signal] for signal in gate.inputs]
        nets.append(threshold_gate(circuit, sources, gate.weights, gate.threshold, form))
    return [nets[signal] for signal in network.outputs]
