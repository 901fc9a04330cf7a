"""Beiu's propositions 1 to 6, tested on networks that are really built.

No finite test proves an order of growth. Here the constant of each O(…) is fitted on the small
cases, and the claim holds if the large cases need no more than a tenth on top of it.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanin.golden.threshold import formulas
from fanin.golden.threshold.comparison import comparison
from fanin.golden.threshold.intervals import Groups, interval_network
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.numbers import (
    binary_digits,
    first_differences,
    number_type,
    random_numbers,
)
from fanin.golden.threshold.tree import heaviest_allowed, safe_fan_in

WIDTHS = tuple(2**power for power in range(2, 11))
#: Where the paper's figure 1 has its valley, and where its figure 2 has the optimum.
VALLEY, OPTIMUM = range(5, 11), range(6, 10)

_FAN_INS = range(3, 21)
_SMALL_BITS = 128
_ALLOWANCE = 1.1

Trees = Callable[[int, int], ThresholdNetwork]


@dataclass(frozen=True)
class Check:
    """One ``claim`` of a proposition. ``evidence`` says what was counted, or where it fails."""

    claim: str
    holds: bool
    evidence: str


@dataclass(frozen=True)
class Proposition:
    """The paper's proposition of this ``number``. It ``holds`` if all of its ``checks`` do."""

    number: int
    subject: str
    holds: bool
    checks: tuple[Check, ...]


class _Case(NamedTuple):
    """A network of k functions with m groups. It is ``right`` if it passed its vectors."""

    n: int
    fan_in: int
    m: int
    k: int
    network: ThresholdNetwork
    right: bool
    small: bool


def beiu_tree(bits: int, fan_in: int) -> ThresholdNetwork:
    return comparison(bits=bits, fan_in=fan_in)


def check_propositions(
    measured: Mapping[str, Mapping[int, int]], trees: Trees = beiu_tree
) -> tuple[Proposition, ...]:
    """``measured`` has the best fan-in by width for each family, which proposition 6 is about."""
    rng = np.random.default_rng(0)
    every = [_comparison_case(n, d, trees(n, d), rng) for n in WIDTHS for d in _FAN_INS]
    cases = [case for case in every if case.fan_in <= case.n]
    single, shared = list(_function_cases([1], rng)), list(_function_cases([2, 8], rng))
    counted = {
        n: min((case for case in every if case.n == n), key=lambda c: c.network.cost.at2).fan_in
        for n in WIDTHS
    }
    formula = {n: min(_FAN_INS, key=lambda d: formulas.smooth(n, d).at2) for n in WIDTHS}
    optima = {"by equation 3": formula, "counted on the trees": counted, **measured}

    def depth(case: _Case) -> float:
        return math.log(case.m * case.n, case.fan_in)

    def function_area(case: _Case) -> float:
        return float(case.m * case.n * 2**case.fan_in / case.fan_in)

    subjects = {
        "COMPARISON is a Δ-ary tree of small size and depth": [
            _right(cases),
            _always(
                "No gate has more than Δ inputs",
                cases,
                lambda c: c.network.cost.largest_fan_in <= c.fan_in,
            ),
            _order("size", "n/Δ", cases, lambda c: c.n / c.fan_in),
            _order("depth", "log n / log Δ", cases, depth),
        ],
        "Its weights and thresholds are small integers": [_light(cases), _low(cases)],
        "Its area, by equation 2, is linear in n": [
            _order("area", "n·2^(Δ/2)/Δ", cases, lambda c: c.n * 2 ** (c.fan_in / 2) / c.fan_in)
        ],
        "Any function with m groups of ones can be built from comparisons": [
            _right(single),
            _light(single),
            _order("size", "mn/Δ", single, lambda c: c.m * c.n / c.fan_in),
            _order("depth", "log(mn) / log Δ", single, depth),
            _order("area", "mn·2^Δ/Δ", single, function_area),
            _always(
                "The area is under the printed A(n, m, Δ)",
                single,
                lambda c: c.network.cost.area < _bounds(c).area,
            ),
            _within_printed_depth(single),
        ],
        "k such functions can share their comparisons": [
            _right(shared),
            _light(shared),
            _order("size", "m(2n + k)/Δ", shared, lambda c: c.m * (2 * c.n + c.k) / c.fan_in),
            _order("depth", "log(mn) / log Δ", shared, depth),
            _order("area", "mn·2^Δ/Δ + mk", shared, lambda c: function_area(c) + c.m * c.k),
        ],
        "The fan-in that minimises AT² is a small constant": [
            Check(
                f"The optimum {source} is never above {VALLEY[-1]}",
                max(best.values()) <= VALLEY[-1],
                by_width(best),
            )
            for source, best in optima.items()
        ],
    }
    return tuple(
        Proposition(number, subject, all(check.holds for check in checks), tuple(checks))
        for number, (subject, checks) in enumerate(subjects.items(), 1)
    )


def by_width(best: Mapping[int, int]) -> str:
    """Such as "4 at 16 and 32 bits; 5 at 256"."""
    if len(set(best.values())) == 1 and len(best) > 2:
        return f"{min(best.values())} at every width from {min(best):,} to {max(best):,} bits"
    parts: list[str] = []
    for fan_in in sorted(set(best.values())):
        *others, last = (str(bits) for bits in best if best[bits] == fan_in)
        widths = f"{', '.join(others)} and {last}" if others else last
        parts.append(f"{fan_in} at {widths}{'' if parts else ' bits'}")
    return "; ".join(parts)


def _comparison_case(
    n: int, fan_in: int, network: ThresholdNetwork, rng: np.random.Generator
) -> _Case:
    b = random_numbers(rng, n, 1)
    a = np.append(b, rng.permuted(first_differences(rng, b, n).reshape(n, -1), axis=1)[:, 0])
    pairs = np.column_stack([a, np.repeat(b, len(a))])
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    right = network.evaluate(binary_digits(pairs, n))[:, 0] == (pairs[:, 0] > pairs[:, 1])
    return _Case(n, fan_in, 1, 1, network, bool(right.all()), n <= _SMALL_BITS and fan_in <= 8)


def _function_cases(counts: Iterable[int], rng: np.random.Generator) -> Iterator[_Case]:
    """Random functions with 2m ≤ 2^Δ, as the propositions ask. Several draw on the same groups."""
    for k in counts:
        for n in (8, 32, 128, 512):
            for fan_in in (3, 4, 6, 8):
                for m in (m for m in (1, 4, 16) if 2 * m <= 2**fan_in):
                    ends = np.unique(random_numbers(rng, n - 1, 8 * m)) * 2
                    ends = np.sort(rng.choice(ends, 2 * m, replace=False))
                    groups = tuple(zip(ends[::2].tolist(), ends[1::2].tolist(), strict=True))
                    functions = [groups, *(_some(groups, rng) for _ in range(k - 1))]
                    network = interval_network(bits=n, functions=functions, fan_in=fan_in)
                    x = [(end + step) % (1 << n) for end in ends.tolist() for step in (-1, 0, 1)]
                    wanted = [[any(a <= v <= b for a, b in f) for f in functions] for v in x]
                    got = network.evaluate(binary_digits(np.array(x, number_type(n))[:, None], n))
                    small = n <= _SMALL_BITS and m <= 4 and k <= 2
                    yield _Case(n, fan_in, m, k, network, bool((got == wanted).all()), small)


def _some(groups: Groups, rng: np.random.Generator) -> Groups:
    return tuple(group for group in groups if rng.random() < 0.5) or groups[:1]


def _bounds(case: _Case) -> formulas.Estimate:
    return formulas.interval_bounds(case.n, case.m, case.fan_in)


def _named(case: _Case) -> str:
    extras = f", m = {case.m}" * (case.m > 1) + f", k = {case.k}" * (case.k > 1)
    return f"n = {case.n}, Δ = {case.fan_in}{extras}"


def _always(claim: str, cases: Sequence[_Case], holds: Callable[[_Case], bool]) -> Check:
    broken = [case for case in cases if not holds(case)]
    if broken:
        evidence = f"not in {len(broken)} of {len(cases)} networks, such as {_named(broken[0])}"
        return Check(claim, False, evidence)
    return Check(claim, True, f"in all {len(cases)} networks")


def _right(cases: Sequence[_Case]) -> Check:
    return _always("The outputs are right on directed vectors", cases, lambda case: case.right)


def _light(cases: Sequence[_Case]) -> Check:
    return _always(
        "No weight is above 2^(Δ/2)",
        cases,
        lambda case: case.network.cost.largest_weight <= heaviest_allowed(case.fan_in),
    )


def _low(cases: Sequence[_Case]) -> Check:
    return _always(
        "No threshold is above 2^(Δ/2)",
        cases,
        lambda case: case.network.cost.largest_threshold <= heaviest_allowed(case.fan_in),
    )


def _within_printed_depth(cases: Sequence[_Case]) -> Check:
    def holds(case: _Case) -> bool:
        return case.network.cost.depth <= _bounds(case).depth

    check = _always("The depth is within the printed T(n, m, Δ)", cases, holds)
    if check.holds or not all(holds(c) or safe_fan_in(c.fan_in) < c.fan_in for c in cases):
        return check
    why = "At each such Δ, a gate with weights within 2^(Δ/2) takes under Δ bits beside a constant"
    return Check(check.claim, False, f"{check.evidence}. {why}")


def _order(
    measure: str, order: str, cases: Sequence[_Case], claimed: Callable[[_Case], float]
) -> Check:
    def ratio(case: _Case) -> float:
        return float(getattr(case.network.cost, measure) / claimed(case))

    fitted = max(ratio(case) for case in cases if case.small)
    worst = max((case for case in cases if not case.small), key=ratio)
    return Check(
        f"The {measure} is O({order})",
        ratio(worst) <= _ALLOWANCE * fitted,
        f"the constant is {fitted:.3g} on small networks, and at most {ratio(worst):.3g} on large "
        f"ones ({_named(worst)})",
    )
