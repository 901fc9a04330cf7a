"""The same checks behind a bus. ``FANIN_EXAMPLES=2`` tries every variant at every width."""

import os

import pytest

import fanin
from fanin.hdl.bus.design import WIDTHS
from tests.conformance import subjects
from tests.conformance.driving import check_driving, needs_icarus
from tests.conformance.lint import check_lint
from tests.conformance.strategies import STRATEGIES
from tests.conformance.timing import check_resets, check_timing

#: Commands and video each take their own way through the adapter.
FEW = [("sllup", "plain", 0, 8), ("pcnn", "stream", 1, 8)]
MORE = [
    (kind, variant, example, width)
    for example in range(1, int(os.environ.get("FANIN_EXAMPLES", 1)))
    for width in WIDTHS
    for kind, variants in STRATEGIES.items()
    for variant in variants
    if (kind, variant, example, width) not in FEW
]


@pytest.fixture(scope="module", params=FEW + MORE, ids=lambda which: "-".join(map(str, which)))
def subject(request, tmp_path_factory):
    *which, width = request.param
    drawn = subjects.draw(*which, tmp_path_factory.mktemp("bus"), bus_width=width)
    print(drawn.manifest["bus"])
    return drawn


def test_latency_and_interval_are_as_declared(subject):
    check_timing(subject)


def test_a_reset_at_any_depth_leaves_nothing_behind(subject):
    check_resets(subject)


def test_lint_is_clean(subject):
    check_lint(subject)


@needs_icarus
def test_cocotbext_axi_drives_it_from_the_manifest_with_no_x_under_icarus(subject, tmp_path):
    check_driving(subject, tmp_path)


def test_verify_passes_with_short_packets_among_its_stimuli(subject):
    result = fanin.verify(subject.model, rtl=subject.folder, vectors=200)
    assert result.passed, str(result.failure)
    assert result.stimuli["packets"]
    assert result.stimuli["broken frames"]
    assert result.golden_compared
