"""What a notebook is shown."""

import html
import re
import sys
import threading

import numpy as np
import pytest

import fanin
from fanin import progress


def page_of(result):
    frame = re.fullmatch(
        r'<iframe sandbox [^<>]*srcdoc="([^"<>]*)"></iframe>', result._repr_html_()
    )
    return html.unescape(frame[1])


@pytest.mark.long
def test_a_report_shows_the_page_that_it_writes(iris, tmp_path):
    report = fanin.report(iris, tmp_path, family="xc7")
    assert page_of(report) == (tmp_path / "report.html").read_text()
    assert f"{report.area.luts} LUTs" in str(report)


def test_a_study_shows_the_page_that_it_writes(tmp_path):
    study = fanin.theory(tmp_path, family="none", bits=8, fan_in="4-5")
    assert page_of(study) == (tmp_path / "theory.html").read_text()


def test_a_segmentation_shows_its_overview(tmp_path):
    image = np.repeat([[10, 200]], 8, axis=0).repeat(4, axis=1).astype(np.uint8)
    result = fanin.segment(image, picture=tmp_path / "overview.png")
    assert result._repr_png_() == (tmp_path / "overview.png").read_bytes()


def test_a_person_at_a_prompt_is_told_of_slow_steps_alone(monkeypatch):
    said, spoken = [], threading.Event()
    monkeypatch.setattr(progress, "announce", lambda text: (said.append(text), spoken.set()))
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    with progress.step("Brief"):
        pass
    monkeypatch.setattr(progress, "_BRIEF_SECONDS", 0.001)
    with progress.step("Slow"):
        spoken.wait(60)
    monkeypatch.delattr(sys, "ps1")
    with progress.step("In a program"):
        pass
    assert said == ["Slow…"]
