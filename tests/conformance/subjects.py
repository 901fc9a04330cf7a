"""Models drawn from the strategies, and exported as a user would."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings

import fanin
from fanin.flow.export import MANIFEST_FILE, VERILOG_FILE
from fanin.flow.manifest import bare
from fanin.flow.manifest import variant as exported_design
from fanin.hdl.design import Design
from tests.conformance.strategies import STRATEGIES, Recipe

CANDIDATES = 50


@dataclass(frozen=True)
class Subject:
    """``design`` is what was exported into ``folder``: the model's, or a variant of it."""

    model: fanin.Model
    design: Design
    folder: Path

    @classmethod
    def exported(cls, model, folder, **options):
        fanin.rtl(model, folder, **options)
        return cls(model, exported_design(model, **options), folder)

    @property
    def core(self):
        """The design behind any bus."""
        return bare(self.design)

    @property
    def verilog(self):
        return (self.folder / VERILOG_FILE).read_text()

    @property
    def manifest(self):
        return json.loads((self.folder / MANIFEST_FILE).read_bytes())

    @property
    def scores(self):
        return self.core is not self.model.design


def recipes(kind, variant, example):
    """Hypothesis's examples, last first, since it starts with its simplest."""
    drawn = []

    @seed(f"{kind} {variant} {example}")
    @settings(max_examples=CANDIDATES, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(STRATEGIES[kind][variant])
    def gather(parameters):
        drawn.append(Recipe(kind, parameters))

    gather()
    return drawn[:0:-1]


def is_lively(design):
    """A core that nearly always gives one answer would hide a stale or a misplaced beat."""
    answers = design.predict(design.random_values(np.random.default_rng(0), 200))[:, 0]
    return np.unique(answers, return_counts=True)[1].max() <= 0.9 * len(answers)


def draw(kind, variant, example, folder, **options):
    for recipe in recipes(kind, variant, example):
        # Shown with any failure, and enough to make the model again.
        print(recipe)
        model = recipe.model()
        if is_lively(model.design):
            return Subject.exported(model, folder, scores=recipe.scores, **options)
    raise AssertionError(f"Every {kind} of the variant {variant!r} nearly always gives one answer")


def sample_beats(design):
    """The beats in the least that can be sent."""
    return math.prod(design.frame or ())
