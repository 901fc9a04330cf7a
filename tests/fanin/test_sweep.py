import csv
import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from distributed import Nanny, Scheduler, SpecCluster

import fanin
from fanin.errors import FitError, InputError, ToolError
from fanin.flow.choice import route_alone
from fanin.flow.clock import pipelined_for
from fanin.flow.sweep.results import Point, on_front
from fanin.fpga.families import ECP5, XC7
from fanin.model import Evaluation
from tests.support import command, random_design

QUICK = {"effort": "low", "luts": "5,30,60"}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return folder, fanin.sweep("wine", folder, **QUICK)


def test_a_failed_point_loses_no_other(swept):
    folder, result = swept
    tiny, *made = result.points
    assert result.failed == (tiny,)
    assert "LUTs or more, not 5" in tiny.error
    for point in made:
        model = fanin.load(folder / point.model)
        assert (model.evaluation, model.training.luts) == (point.evaluation, point.luts)
        assert point.luts <= point.budget
        assert point.latency_ns == pytest.approx(1000 * point.latency / point.fmax_mhz, 0.01)
    rows = list(csv.DictReader((folder / "sweep.csv").read_text().splitlines()))
    assert [row["failed"] for row in rows] == ["True", "False", "False"]
    assert "LUTs or more, not 5" in (folder / "sweep.html").read_text()


def test_a_point_is_the_model_that_train_makes(swept):
    folder, result = swept
    trained = fanin.train("wine", luts=60, effort="low")
    assert (folder / result.points[-1].model).read_bytes() == fanin.modelfile.dumps(trained)


def test_only_what_is_missing_damaged_or_different_is_made_again(swept, tmp_path):
    folder, result = swept
    for file in folder.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    _, small, large = (tmp_path / point.model for point in result.points)
    small.write_bytes(small.read_bytes()[:-20])
    kept = large.stat().st_ino
    assert fanin.sweep("wine", tmp_path, **QUICK) == result
    assert large.stat().st_ino == kept
    assert small.read_bytes() == (folder / small.name).read_bytes()
    other = fanin.sweep("iris", tmp_path, luts=60, effort="low")
    assert other.points[0].evaluation.rows == 30
    assert large.stat().st_ino == kept


@pytest.mark.long
def test_any_error_or_damaged_record_costs_one_point(tmp_path, monkeypatch):
    options = {"luts": "30,40", "family": "xc7", "kind": "lut,boxes", "effort": "low"}
    first = fanin.sweep("iris", tmp_path, class_weight="balanced", **options)
    record = tmp_path / first.points[0].record
    record.write_text(json.dumps(json.loads(record.read_text()) | {"luts": None}))
    monkeypatch.setattr("fanin.flow.sweep.route_alone", lambda *_: 1 / 0)
    broken, *others = fanin.sweep("iris", tmp_path, class_weight="balanced", **options).points
    assert "ZeroDivisionError" in broken.error
    assert fanin.load(tmp_path / broken.model).evaluation == broken.evaluation
    assert tuple(others) == first.points[1:]


def test_a_model_that_misses_its_clock_is_kept(tmp_path):
    with pytest.raises(FitError, match=r"may reach 500 MHz(.|\n)*kept as .*m.failed.fanin"):
        fanin.train("iris", tmp_path / "m.fanin", luts=30, family="xc7", effort="low", clock=900)
    assert [path.name for path in tmp_path.iterdir()] == ["m.failed.fanin"]


@pytest.mark.long
def test_an_interrupted_sweep_resumes(tmp_path):
    arguments = ["sweep", "wine", "--luts", "31,41,51,61,71", "--effort", "low", "-o", tmp_path]
    child = subprocess.Popen([sys.executable, "-m", "fanin", *arguments], stderr=subprocess.PIPE)
    while not list(tmp_path.glob("lut-*.json")):
        assert child.poll() is None
        time.sleep(0.02)
    child.send_signal(signal.SIGTERM)
    assert b"Traceback" not in child.communicate(timeout=120)[1]
    done = len(list(tmp_path.glob("lut-*.json")))
    assert 0 < done < 5
    reply = json.loads(command(*arguments, "--json").stdout)
    assert reply["notes"][0].startswith(f"Kept {done} point")
    assert [point["error"] for point in reply["points"]] == [None] * 5


def test_the_front():
    def point(luts, ns, accuracy, family="ice40"):
        found = Evaluation("test", 1, accuracy, (), 0)
        return Point("lut", family, luts, "", found, luts, latency_ns=ns)

    points = [point(10, 9, 0.5), point(20, 8, 0.5), point(30, 20, 0.9), point(30, None, 0.8)]
    points += [point(99, 99, 0.1, "ecp5"), Point("lut", "ice40", 1, "", error="no")]
    fronts = [(each.area_front, each.delay_front) for each in on_front(points)]
    assert fronts == [(1, 0), (0, 1), (1, 1), (0, 0), (1, 1), (0, 0)]


@pytest.fixture
def cluster(tmp_path):
    """Each worker has a cache of its own, and none is told of the sweep's folder."""
    workers = {}
    for name in "ab":
        (tmp_path / name).mkdir()
        # Installing the tools again would take minutes.
        (tmp_path / name / "tools").symlink_to(fanin.tools.cache.root() / "tools")
        env = {"FANIN_CACHE_DIR": str(tmp_path / name)}
        options = {"nthreads": 1, "env": env, "host": "127.0.0.1", "memory_limit": 0}
        workers[name] = {
            "cls": Nanny,
            "options": options | {"local_directory": str(tmp_path / name)},
        }
    options = {
        "host": "127.0.0.1",
        "port": 0,
        "dashboard": False,
        "dashboard_address": "127.0.0.1:0",
    }
    with SpecCluster(workers, {"cls": Scheduler, "options": options}) as running:
        yield running.scheduler_address


@pytest.mark.long
def test_a_cluster_gives_what_this_machine_does(swept, cluster, tmp_path, monkeypatch):
    folder, local = swept
    study = {"bits": 8, "fan_in": 4, "family": "ice40"}
    here = fanin.theory(**study)
    monkeypatch.setenv("FANIN_CACHE_DIR", str(tmp_path / "client"))
    assert fanin.sweep("wine", tmp_path / "out", scheduler=cluster, **QUICK) == local
    name = local.points[-1].model
    assert (tmp_path / "out" / name).read_bytes() == (folder / name).read_bytes()
    assert fanin.theory(scheduler=cluster, **study).rows == here.rows
    assert all(any((tmp_path / worker / "builds").iterdir()) for worker in "ab")
    assert not list(tmp_path.glob("client/builds/net*"))


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ToolError, match=r"fanin\[dask\]"):
        fanin.sweep("iris", tmp_path, luts=50, scheduler="tcp://127.0.0.1:1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"luts": "0,5"}, "luts must be"),
        ({"luts": "1-600", "family": "ice40,ecp5"}, "1 to 1,000 points"),
        ({"luts": 50, "kind": "lut,sllup"}, "classifiers with regressions"),
        ({"luts": 50, "kind": "pcnn"}, "not trained"),
        ({"luts": 50, "effort": "most"}, "no effort 'most'. Choose from low, normal, high"),
        ({"luts": 50, "family": "asic"}, "FPGA family"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fanin.sweep("iris", tmp_path, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_a_clock_gets_the_fewest_cycles_that_meet_it():
    design = random_design(classes=2, nodes=3)
    slow, fast = (pipelined_for(design, ECP5, mhz, 0) for mhz in (40, 250))
    assert slow.latency == 1 < fast.latency
    assert route_alone(fast, ECP5, 0).routing.fmax_mhz >= 250
    deeper = -(-len(design.plan.levels()) // (fast.latency - 1))
    assert route_alone(replace(design, logic_depth=deeper), ECP5, 0).routing.fmax_mhz < 250
    with pytest.raises(FitError, match=r"routes at \d+ MHz on ecp5, short of 2000"):
        pipelined_for(design, ECP5, 2000, 0)
    assert pipelined_for(design, XC7, 50, 0).latency < pipelined_for(design, XC7, 400, 0).latency


@pytest.mark.long
def test_clock_and_weights_on_the_command_line(tmp_path):
    options = [
        "--luts",
        "50",
        "--effort",
        "low",
        "--clock",
        "5",
        "--class-weight",
        "setosa=0",
        "--json",
    ]
    reply = json.loads(command("run", "iris", *options, "-o", tmp_path).stdout)
    assert (reply["latency"], reply["timing"]["fmax_mhz"] > 5) == (1, True)
    confusion = reply["evaluation"]["confusion"]
    assert confusion[0][0] == 0
    assert reply["evaluation"]["balanced_accuracy"] == pytest.approx(
        (confusion[1][1] + confusion[2][2]) / 30
    )
    with pytest.raises(InputError, match="wisard has a fixed pipeline"):
        fanin.train("iris", kind="wisard", clock=100)
