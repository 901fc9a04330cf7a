"""HyperNet: the chapter's table 2 on the 8-3-8 encoder, its rules on digits, and the core."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import fanin
from benchmarks.measure import Workspace
from fanin.flow.rows import Rows, read_rows
from fanin.golden.hypernet import rules
from fanin.golden.hypernet.classifier import RULES, HyperNetClassifier
from fanin.golden.hypernet.network import HyperNet, randomised, wired
from fanin.golden.hypernet.size import value_bits
from fanin.golden.hypernet.task import Task
from fanin.hdl.design import OUTPUT
from fanin.hdl.hypernet.design import HyperNetDesign

Rule = Callable[[np.random.Generator], Iterator[HyperNet]]

ENCODER = Task(np.eye(8), np.eye(8))
# Seeds below 10 served to choose the settings that are not the chapter's.
ENCODER_SEEDS = range(10, 20)
MOST_EPOCHS = 2000
SEEDS = range(3)


def _encoder(rng: np.random.Generator, rho: float) -> HyperNet:
    layers = wired(rng, np.arange(8), 3, 1, 8), wired(rng, np.arange(3), 8, 1, 3)
    return HyperNet(np.zeros(8), np.ones(8), *layers, rho)


def _reinforced(rng: np.random.Generator, *, rate: float, one_draw: bool) -> Iterator[HyperNet]:
    start = _encoder(rng, 0.35)
    return rules.reward_penalty(start, ENCODER, rate=rate, penalty=0.7, rng=rng, one_draw=one_draw)


def _descending(rule: Callable[..., Iterator[HyperNet]], **settings: float) -> Rule:
    return lambda rng: rule(randomised(_encoder(rng, 0.21), rng), ENCODER, **settings)


def _epochs(networks: Iterator[HyperNet]) -> int | None:
    """Until every output is on the right side of a half, for every pattern."""
    for epoch, network in enumerate(itertools.islice(networks, MOST_EPOCHS), 1):
        if ((network.forward(ENCODER.z)[1] > 0) == ENCODER.targets).all():
            return epoch
    return None


def encoder(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Beside the mean, the deviation and the maximum of the chapter's ten networks."""
    reward, gradient = "239 ± 181, 449", "499 ± 74, 578"
    trials: list[tuple[str, str, Rule]] = [
        ("reward-penalty, one draw, α = 32", reward, partial(_reinforced, rate=32, one_draw=True)),
        ("reward-penalty, α = 32", reward, partial(_reinforced, rate=32, one_draw=False)),
        ("reward-penalty, α = 2", reward, partial(_reinforced, rate=2, one_draw=False)),
        ("gradient, α = 4", gradient, _descending(rules.gradient_descent, rate=4)),
    ]
    for name, theirs in ("steepest", "55 ± 32, 107"), ("conjugate", "37 ± 23, 75"):
        search = partial(_descending, rules.line_searches, conjugate=name == "conjugate")
        trials += [(f"{name}, any fall", theirs, search(sufficient=0)), (name, theirs, search())]
    for name, theirs, rule in trials:
        found = [_epochs(rule(np.random.default_rng(seed))) for seed in ENCODER_SEEDS]
        done = [epochs for epochs in found if epochs]
        ours = f"{np.mean(done):.0f} ± {np.std(done):.0f}, {max(done)}" if done else "–"
        yield {
            "Rule": name,
            "Converged": f"{len(done)} of {len(found)}",
            "Epochs: mean ± deviation, most": ours,
            "The chapter's": theirs,
        }


def _digits(seed: int) -> Rows:
    return read_rows("digits", HyperNetDesign, seed=seed)


@cache
def _fitted(rule: str, seed: int) -> tuple[HyperNetClassifier, float]:
    """And the CPU seconds that it took, once the kernels are compiled."""
    HyperNetClassifier(rule=rule, epochs=1).fit(np.eye(2), [0, 1])
    training, started = _digits(seed)[0], time.process_time()
    fitted = HyperNetClassifier(rule=rule, random_state=seed).fit(training.X, training.y)
    return fitted, time.process_time() - started


def digits(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Each rule at its defaults, on the rows that ``fanin train --seed`` holds out."""
    for rule in RULES:
        found = []
        for seed in SEEDS[:1] if rule == "reward-penalty" else SEEDS:
            training, testing, _ = _digits(seed)
            fitted, seconds = _fitted(rule, seed)
            found.append([*(fitted.score(part.X, part.y) for part in (training, testing)), seconds])
        trained, held_out, times = np.array(found).T
        yield {
            "Rule": rule,
            "Training rows": f"{trained.mean():.1%}",
            "Held out, by seed": ", ".join(f"{each:.1%}" for each in held_out),
            "CPU seconds": f"{times.mean():.1f}",
        }


def fixed_point(workspace: Workspace) -> Iterator[dict[str, str]]:
    """The integer design beside the golden model, on the held-out digits of every seed."""
    for bits in 8, 12, 16:
        golden, integer, errors, bounds, open_rows = [], [], [], [], []
        for seed in SEEDS:
            # On whole-number features, training is the same at every width.
            testing, fitted = _digits(seed)[1], _fitted("conjugate", seed)[0]
            usual: Any = fanin.Model.from_estimator(fitted).design
            design = replace(usual, site_bits=bits, value_bits=value_bits(bits))
            _, expected = design.expect(None, design.encode(testing.X))
            scores = design.ports.probes["scores"].values(expected.exact["scores"])
            wanted = expected.golden["scores"]
            golden += list(fitted.predict(testing.X) == testing.y)
            integer += list(fitted.classes_[scores.argmax(axis=1)] == testing.y)
            errors.append(abs(scores - wanted.values).max())
            bounds.append(np.max(wanted.bound))
            open_rows += list(np.isinf(expected.golden[OUTPUT].bound))
        yield {
            "--weight-bits": str(bits),
            "float64": f"{np.mean(golden):.2%}",
            "Fixed point": f"{np.mean(integer):.2%}",
            "Largest error of a score": f"{max(errors):.3f}",
            "Largest bound": f"{max(bounds):.3f}",
            "Classes that the bound leaves open": f"{np.mean(open_rows):.1%}",
        }


def hardware(workspace: Workspace) -> Iterator[dict[str, str]]:
    """The default digits core, verified and routed."""
    for board in "icebreaker", "ulx3s-25f":
        model = fanin.train("digits", kind="hypernet", board=board)
        report = fanin.report(model)
        if not (report.verification.passed and report.timing):
            raise SystemExit(f"The core failed or was not routed: {report}")
        yield {
            "Device": report.timing.device,
            "LUTs": f"{report.area.luts:,}",
            "Flip-flops": f"{report.area.flip_flops:,}",
            "Block RAM": f"{report.area.ram_bits:,} bits",
            "Cycles a sample": f"{report.interval:,}",
            "Fmax": f"{report.timing.fmax_mhz:.1f} MHz",
        }
