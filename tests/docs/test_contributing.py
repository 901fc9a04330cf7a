"""The kind that CONTRIBUTING.md adds must still work."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

import fanin
from fanin import catalogue

PAGE = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text("utf-8")


@pytest.mark.long
def test_the_new_kind_is_saved_and_verified(monkeypatch, tmp_path):
    golden, design, line, *_ = re.findall("```python\n(.*?)```", PAGE, re.S)
    for name, source in ("fanin.golden.distance", golden), ("fanin.hdl.distance", design):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        exec(source, vars(sys.modules[name]))
    monkeypatch.setattr(catalogue, "KINDS", eval(f"{{{line}}}", vars(catalogue)))

    model = fanin.Model.untrained(catalogue.design_class("distance")(pattern=90), "ice40")
    fanin.save(model, tmp_path / "distance.fanin")
    assert fanin.verify(tmp_path / "distance.fanin", vectors=2000).passed
    (tmp_path / "x.csv").write_text("x\n90\n0\n165\n")
    assert fanin.predict(model, tmp_path / "x.csv", on="rtl").predictions.tolist() == [0, 4, 8]
