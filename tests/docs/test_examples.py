"""Each script in examples/ is run as a user would run it, in an empty folder."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, folder):
    """What it printed, and the names of what it left."""
    command = [sys.executable, EXAMPLES / f"{name}.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout, {path.name for path in folder.iterdir()}


def test_every_example_has_a_test():
    assert [
        path.name for path in EXAMPLES.glob("*.py") if f"test_{path.stem}" not in globals()
    ] == []


@pytest.mark.long
def test_sensor_log(tmp_path):
    printed, made = run("sensor_log", tmp_path)
    assert made == {"pump.csv", "pump", "today.csv", "states.csv"}
    report = json.loads((tmp_path / "pump/report.json").read_bytes())
    assert report["verification"]["passed"]
    assert report["evaluation"]["accuracy"] > 0.95
    assert report["area"]["luts"] <= 150
    assert (tmp_path / "pump/icebreaker.bin").stat().st_size
    assert "temperature (°C) = " in printed

    today, states = (pd.read_csv(tmp_path / name) for name in ("today.csv", "states.csv"))
    assert (states["prediction"] == today["state"]).mean() > 0.95


@pytest.mark.long
def test_best_fan_in(tmp_path):
    printed, made = run("best_fan_in", tmp_path)
    assert made == {"theory", "valley.png"}
    assert re.findall(r"equation 3: .* (\d+)", printed) == ["7"] * 3
    assert [6 <= int(best) <= 9 for best in re.findall(r"gates: .* (\d+)", printed)] == [True] * 3
    assert "figure 2" in (tmp_path / "theory/theory.html").read_text("utf-8")
    with Image.open(tmp_path / "valley.png") as picture:
        colours = {colour for _, colour in picture.convert("RGB").getcolors(2**24)}
    # Matplotlib's first two, which are the curves'.
    assert {(31, 119, 180), (255, 127, 14)} <= colours


@pytest.mark.long
def test_from_scikit_learn(tmp_path):
    printed, made = run("from_scikit_learn", tmp_path)
    assert made == {"mlp", "mlp.fanin", "lut", "lut.fanin"}
    scores = re.findall(r"(\w+): .* ([\d.]+)% in scikit-learn and ([\d.]+)% in Verilog", printed)
    assert [name for name, _, _ in scores] == ["mlp", "lut"]
    for name, fitted, simulated in scores:
        assert fitted == simulated
        assert float(simulated) > 85
        assert "module fanin_core" in (tmp_path / name / "fanin_core.v").read_text("utf-8")
        assert '"alcohol"' in (tmp_path / name / "manifest.json").read_text("utf-8")


@pytest.mark.long
def test_own_component(tmp_path):
    printed, made = run("own_component", tmp_path)
    assert made == {"fault.vcd"}
    assert int(re.search(r"passes on ([\d,]+) samples", printed)[1].replace(",", "")) >= 100_000
    assert re.search("ignores stalls fails: .*stimuli: under stalls", printed, re.S)
    assert "$enddefinitions" in (tmp_path / "fault.vcd").read_text()
