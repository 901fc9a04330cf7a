from dataclasses import replace

import pytest

from fanin.golden.threshold import formulas
from fanin.golden.threshold.comparison import comparison
from fanin.golden.threshold.propositions import WIDTHS, beiu_tree, check_propositions


def broken(measured=None, **options):
    found = check_propositions(measured or {}, **options)
    return {(p.number, check.claim) for p in found for check in p.checks if not check.holds}


def test_the_formulas_worked_by_hand():
    # 2^2 / 4 × (512 − 96 − 20) / 2, and log 16 / log 4.
    assert formulas.smooth(16, 4) == formulas.Estimate("equation 3", 198, 2, 792)
    assert formulas.with_ceilings(16, 4).at2 == 198 * 3**2
    # log 9 / log 3 is a little over 2 in floating point.
    assert [formulas.ceiling_depth(bits, 6) for bits in (1, 6, 18, 19)] == [1, 1, 2, 3]
    bound = formulas.interval_bounds(8, 3, 4)
    assert (bound.area, bound.depth) == (6 * (128 + 10) + 8, 2 + 2)


def test_equation_3_is_least_at_7():
    assert {min(range(3, 21), key=lambda d: formulas.smooth(n, d).at2) for n in WIDTHS} == {7}


def test_only_the_printed_depth_of_proposition_4_fails_on_the_real_networks():
    assert broken() == {(4, "The depth is within the printed T(n, m, Δ)")}


def one_wrong_threshold(bits, fan_in):
    tree = beiu_tree(bits, fan_in)
    last = replace(tree.gates[-1], threshold=tree.gates[-1].threshold - 1)
    return replace(tree, gates=(*tree.gates[:-1], last))


@pytest.mark.long
@pytest.mark.parametrize(
    ("trees", "failures"),
    [
        (
            lambda n, d: comparison(bits=n, circuit="ripple"),
            {(1, "The size is O(n/Δ)"), (1, "The depth is O(log n / log Δ)")},
        ),
        (
            lambda n, d: comparison(bits=n, fan_in=min(3 * d, max(n // 8, d))),
            {
                (1, "No gate has more than Δ inputs"),
                (2, "No weight is above 2^(Δ/2)"),
                (2, "No threshold is above 2^(Δ/2)"),
                (3, "The area is O(n·2^(Δ/2)/Δ)"),
            },
        ),
        (one_wrong_threshold, {(1, "The outputs are right on directed vectors")}),
    ],
)
def test_the_checks_fail_on_other_circuits(trees, failures):
    assert failures <= broken(trees=trees)


def test_an_optimum_that_grows_breaks_proposition_6():
    failures = broken({"on paper": {16: 4, 256: 8}, "in sand": {16: 4, 256: 16}})
    assert {claim for number, claim in failures if number == 6} == {
        "The optimum in sand is never above 10"
    }
