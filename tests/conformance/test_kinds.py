"""What every kind in the catalogue must do. ``FANIN_EXAMPLES=20`` tries more of each variant."""

import functools
import os
import subprocess
import sys

import pytest

import fanin
from fanin import catalogue
from fanin.tools import cache
from tests.conformance import subjects
from tests.conformance.driving import check_driving, needs_icarus
from tests.conformance.lint import check_lint
from tests.conformance.saving import check_same_files, check_saving
from tests.conformance.strategies import STRATEGIES
from tests.conformance.timing import check_resets, check_timing

pytestmark = pytest.mark.long

EXAMPLES = [
    (kind, variant, example)
    for example in range(int(os.environ.get("FANIN_EXAMPLES", 1)))
    for kind in catalogue.KINDS
    for variant in STRATEGIES.get(kind, ())
]

EXPORT_EACH = """
import fanin, pathlib
for model in pathlib.Path().glob("*.fanin"):
    kind, scores = model.stem.split()
    fanin.rtl(model, kind, scores=scores == "True")
"""


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    """The subject for a kind, a variant and the number of an example, made once."""
    return functools.cache(lambda *which: subjects.draw(*which, tmp_path_factory.mktemp("core")))


# The scope keeps a subject's tests together, so that mostly one worker builds it.
@pytest.fixture(scope="module", params=EXAMPLES, ids=lambda which: "-".join(map(str, which)))
def subject(request, draw):
    return draw(*request.param)


def test_latency_and_interval_are_as_declared(subject):
    check_timing(subject)


def test_a_reset_at_any_depth_leaves_nothing_behind(subject):
    check_resets(subject)


def test_lint_is_clean(subject):
    check_lint(subject)


@needs_icarus
def test_cocotbext_axi_drives_it_from_the_manifest_with_no_x_under_icarus(subject, tmp_path):
    check_driving(subject, tmp_path)


def test_a_saved_model_exports_the_same_bytes(subject, tmp_path):
    check_saving(subject, tmp_path)


def test_every_kind_has_a_strategy():
    assert {kind for kind, variants in STRATEGIES.items() if variants} == set(catalogue.KINDS)


def test_another_process_with_no_cache_exports_the_same_bytes(draw, tmp_path):
    firsts = {kind: draw(kind, next(iter(STRATEGIES[kind])), 0) for kind in catalogue.KINDS}
    for kind, subject in firsts.items():
        fanin.save(subject.model, tmp_path / f"{kind} {subject.scores}.fanin")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/tools").symlink_to(cache.root() / "tools")
    other_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    env = os.environ | {"FANIN_CACHE_DIR": str(tmp_path / "cache"), "PYTHONHASHSEED": other_seed}
    subprocess.run(
        [sys.executable, "-c", EXPORT_EACH], cwd=tmp_path, env=env, check=True, timeout=900
    )
    for kind, subject in firsts.items():
        check_same_files(subject, tmp_path / kind)
