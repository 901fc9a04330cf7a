"""The results of the checks that go beyond simulating the RTL."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Status = Literal["proved", "refuted", "unproved"]


@dataclass(frozen=True)
class NetlistCheck:
    """The netlist that was mapped for ``family``, emulated and compared at its ports."""

    family: str
    passed: bool
    compared: int
    mismatches: int
    gates: int
    flip_flops: int
    vectors_per_second: float


@dataclass(frozen=True)
class Claim:
    """One thing to prove. ``counterexample`` has the codes of an input that refutes it, if any."""

    name: str
    statement: str
    status: Status
    #: Why it is not proved.
    reason: str | None = None
    counterexample: Mapping[str, int] | None = None


@dataclass(frozen=True)
class Proof:
    """``status`` is the worst of the claims', and ``counterexample`` the first of theirs."""

    status: Status
    counterexample: Mapping[str, int] | None
    claims: tuple[Claim, ...]


@dataclass(frozen=True)
class Survivor:
    """A fault that no stimulus showed. If ``input`` would show it, it is known to be harmful."""

    fault: str
    input: Mapping[str, int] | None = None


@dataclass(frozen=True)
class Coverage:
    """How many ``wires`` were both 0 and 1, and how many ``entries`` of tables were read."""

    wires: int
    toggled: int
    entries: int
    exercised: int


@dataclass(frozen=True)
class Mutation:
    """Each of the ``mutants`` was ``caught``, or proved ``harmless``, or is among the ``rest``."""

    mutants: int
    caught: int
    harmless: int
    rest: tuple[Survivor, ...]
    #: The share caught of those not proved harmless.
    score: float
    #: How many were first caught by each kind of stimuli.
    caught_by: Mapping[str, int]
    coverage: Coverage
