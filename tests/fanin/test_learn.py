import json
from pathlib import Path

import numpy as np
import pytest
from amaranth.sim import Simulator

import fanin
from fanin import modelfile
from fanin.data import load_training
from fanin.errors import FitError, InputError
from fanin.flow.export import core_verilog
from tests.fanin.test_modelfile import edited
from tests.support import command

SAVED = Path(__file__).parent / "saved"
KINDS = ("wisard", "regression", "sllup")
SMALL = {"nodes": 4, "tuple_size": 6}


@pytest.fixture(scope="module")
def models():
    return {
        kind: fanin.train(data, kind=kind, test=data, **SMALL)
        for kind, data in zip(KINDS, ("iris", "diabetes", "diabetes"), strict=True)
    }


@pytest.mark.long
def test_a_wisard_taught_from_empty_in_rtl_is_the_one_trained_on_the_host(models, tmp_path):
    host = models["wisard"]
    taught = fanin.learn(host, "iris", tmp_path / "m.fanin", on="rtl", clear=True)
    assert core_verilog(fanin.load(tmp_path / "m.fanin").design) == core_verilog(host.design)
    assert taught.evaluation == fanin.learn(host, "iris", clear=True).evaluation
    assert (taught.evaluation.source, taught.training.rows) == ("online", 150)
    assert taught.evaluation.accuracy != host.evaluation.accuracy


@pytest.mark.parametrize("kind", KINDS[1:])
def test_learning_in_rtl_goes_on_from_the_hosts_tables(models, kind):
    model, X = models[kind], load_training("diabetes", continuous=True).X
    before, more = modelfile.dumps(model), (X[:100], np.full(100, 300.0))
    chip, host = (fanin.learn(model, more, on=on, test="diabetes") for on in ("rtl", "golden"))
    old, new, floats = (fanin.predict(each, X).predictions for each in (model, chip, host))
    assert new.mean() > old.mean() + 20
    assert np.abs(new - floats).max() < 0.005 * 321
    assert (chip.training.rows, chip.evaluation.source) == (542, "test")
    assert modelfile.dumps(model) == before


def test_rows_that_address_nothing_are_flagged(models):
    X = load_training("diabetes", continuous=True).X
    sparse = fanin.learn(models["regression"], (X[:2], [100.0, 100.0]), clear=True, test="diabetes")
    assert sparse.evaluation.rmse < 100
    for on in ("golden", "rtl"):
        with fanin.progress.collect_notes() as notes:
            found = fanin.predict(sparse, X, on=on)
        flags = found.others["unaddressed"]
        assert 0 < flags.sum() == sparse.evaluation.unaddressed < len(X)
        assert found.predictions.tolist() == (100.0 - 100 * flags).tolist()
        assert "no estimate" in notes[0]
        assert found.csv().startswith("prediction,unaddressed\n100.0,0\n")


def test_a_value_whose_step_is_1_keeps_its_fraction():
    X = np.arange(40)[:, None] % 4
    model = fanin.Model.from_estimator(fanin.TupleRegressor().fit(X, np.arange(40) * 100.1))
    assert model.design.ports.output.fields[0].scale == 1
    assert (fanin.predict(model, X).predictions % 1).any()


def test_the_manifest_is_enough_to_teach_a_core(models, tmp_path):
    manifest = json.loads(fanin.rtl(models["regression"], tmp_path).manifest.read_text())
    details, core = manifest["command_details"], models["regression"].design.component()

    def beat(name, **values):
        fields = details[name]["inputs"] + manifest["inputs"] * (name in ("predict", "learn"))
        word = manifest["commands"][name] << manifest["input_bits"]
        for field in fields:
            code = (values.get(field["name"], 0) - field["offset"]) // field["scale"]
            word |= int(np.clip(code, 0, 2 ** field["width"] - 1)) << field["lsb"]
        return word

    def read(word, fields):
        return [f["offset"] + f["scale"] * ((word >> f["lsb"]) % 2 ** f["width"]) for f in fields]

    beats = [beat("clear"), beat("learn", target=100), beat("learn", target=151), beat("predict")]
    beats += [beat("load", node=3, address=9, count=2, sum=77), beat("read", node=3, address=9)]
    replies = []

    async def bench(ctx):
        ctx.set(core.o.ready, 1)
        for _ in range(details["clear"]["cycles"] + 2 * manifest["latency"]):
            ctx.set(core.i.valid, bool(beats))
            ctx.set(core.i.payload, beats[0] if beats else 0)
            if ctx.get(core.o.valid):
                replies.append(ctx.get(core.o.payload))
            if beats and ctx.get(core.i.ready):
                beats.pop(0)
            await ctx.tick()

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    answers = [read(word, manifest["outputs"]) for word in replies[1:4]]
    assert answers == [[0, 1], [100, 0], [125.5, 0]]
    assert read(replies[5], details["read"]["outputs"]) == [2, 77]
    assert manifest["tables"] == {"nodes": 4, "depth": 64}


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "family"), [("wisard", "ecp5"), ("regression", "xc7"), ("sllup", "ice40")]
)
def test_the_report_confirms_block_ram(models, kind, family, tmp_path):
    report = fanin.report(models[kind], tmp_path, family=family)
    assert report.verification.passed
    assert (report.tables.blocks, report.tables.in_block_ram) == (4, True)
    assert "all in 4 block RAMs" in (tmp_path / "report.html").read_text()


@pytest.mark.long
def test_the_report_says_when_tables_are_not_in_block_ram(models, monkeypatch):
    xc7 = fanin.fpga.families.XC7
    without = type(xc7)(**vars(xc7) | {"synthesis": f"{xc7.synthesis} -nobram"})
    monkeypatch.setitem(fanin.fpga.families.FAMILIES, "xc7", without)
    plain = core_verilog(models["wisard"].design).replace('ram_style = "block"', "unused = 1")
    monkeypatch.setattr("fanin.flow.report.core_verilog", lambda design: plain)
    assert not fanin.report(models["wisard"], family="xc7").tables.in_block_ram


@pytest.mark.long
def test_from_a_file_to_a_bitstream_that_learns(tmp_path):
    options = "--kind sllup --kernel linear --nodes 2 --tuple-size 1 --target-range 0,500 --json"
    done = command("run", "diabetes", *options.split(), "--board", "icebreaker", "-o", tmp_path)
    report = json.loads(done.stdout)
    assert report["build"]["pins"]["stimuli"]["commands"] > 100
    assert (tmp_path / "icebreaker.bin").stat().st_size > 10_000
    model = tmp_path / "model.fanin"
    done = command("learn", model, "diabetes", "--on", "rtl", "-o", model)
    assert "442 rows, each just before it was learnt" in done.stdout
    assert fanin.load(model).training.rows == report["training"]["rows"] + 442


def test_tables_too_large_for_the_device_are_refused_before_any_tool_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("FANIN_CACHE_DIR", str(tmp_path / "cache"))
    with pytest.raises(FitError, match=r"16,777,216 × 3 bits takes [\d,]+ bits.*has 114,688 bits"):
        fanin.train("iris", kind="wisard", tuple_size=24, address_bits=24, board="icebreaker")
    wide = fanin.WisardClassifier(nodes=40, tuple_size=9, counter_bits=1).fit(np.eye(9), range(9))
    with pytest.raises(FitError, match="--nodes 13"):
        fanin.build(fanin.Model.from_estimator(wide), tmp_path, board="icebreaker")
    assert not (tmp_path / "cache").exists()


@pytest.mark.long
def test_a_budget_of_luts_holds():
    model = fanin.train("wine", kind="wisard", luts=500)
    assert 200 < model.training.luts <= 500
    with pytest.raises(FitError, match="Give --nodes 2 or fewer"):
        fanin.train("diabetes", kind="regression", luts=600, **SMALL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n2,3 kg\n3,4\n", "holds '3 kg'.*regression needs a number"),
        ("x,y\n1,2\n2,2\n3,2.0\n", "every row has the target 2"),
        ("x,y\n1,1e15\n2,1000000000000001\n3,1e15\n", "Subtract a constant"),
    ],
)
def test_bad_targets_are_named(text, message, tmp_path):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        fanin.train(tmp_path / "d.csv", kind="regression", test=tmp_path / "d.csv")


def test_targets_are_read_as_other_numbers_are(tmp_path):
    (tmp_path / "d.csv").write_text("y;x\n1,5;1\nNA;2\n-2,25;3\n")
    assert load_training(tmp_path / "d.csv", label="y", continuous=True).y.tolist() == [1.5, -2.25]


def test_what_cannot_be_learnt_is_refused(models, iris):
    with pytest.raises(InputError, match="'lut' has fixed tables"):
        fanin.learn(iris, "iris")
    with pytest.raises(InputError, match="no counters for the label 'rose'"):
        fanin.learn(models["wisard"], (np.ones((1, 4)), ["rose"]))
    with pytest.raises(InputError, match="wisard takes no --kernel"):
        fanin.train("iris", kind="wisard", kernel="linear")
    done = command("train", "iris", "--kind", "wisard", "--bleaching", "1;2", "-o", "m.fanin")
    assert (done.returncode, "such as 1,2,4" in done.stderr) == (2, True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_file_predicts_as_it_did(kind, tmp_path):
    model, rows = fanin.load(SAVED / f"{kind}-1.fanin"), SAVED / f"{kind}-1.csv"
    wanted = np.loadtxt(rows, delimiter=",", skiprows=1)[:, -1]
    assert fanin.predict(model, rows).predictions == pytest.approx(wanted, 1e-12)
    assert len(set(wanted)) > 1
    fanin.save(model, tmp_path / "again.fanin")
    assert core_verilog(fanin.load(tmp_path / "again.fanin").design) == core_verilog(model.design)


@pytest.mark.parametrize(
    ("kind", "edit", "message"),
    [
        ("wisard", lambda d: d["network"].update(counter_bits=1, bleaching=[]), "does not fit 1"),
        ("wisard", lambda d: d["labels"].pop(), "cannot have 2 labels"),
        ("regression", lambda d: d.update(target_bits=9), "power of two"),
        ("regression", lambda d: d["network"].update(counts=d["network"]["sums"]), "does not fit"),
        ("sllup", lambda d: d["network"].update(limits=None), "power of two"),
        ("sllup", lambda d: d["network"]["addressing"]["quantisers"].pop(), "quantiser|step"),
    ],
)
def test_an_edited_file_is_refused(kind, edit, message, tmp_path):
    model = fanin.load(SAVED / f"{kind}-1.fanin")
    (tmp_path / "m.fanin").write_bytes(edited(model, lambda _, body: edit(body["design"])))
    with pytest.raises(InputError, match=message):
        fanin.load(tmp_path / "m.fanin")
