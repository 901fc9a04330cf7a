"""Pulse-coupled networks: agreement with float64, hardware, and the golden model's speed."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import skimage.data
from scipy import ndimage

import fanin
from benchmarks.measure import Workspace
from fanin.flow.choice import route_alone
from fanin.fpga.families import ECP5
from fanin.golden import pcnn
from fanin.tools import process

# The word lengths were chosen on others: chelsea, coins, moon and text.
PHOTOGRAPHS = ("camera", "brick", "grass", "astronaut", "coffee")

_STEPS = 16
_REPEATS = 21


def agreement(workspace: Workspace) -> Iterator[dict[str, str]]:
    images = {name: getattr(skimage.data, name)() for name in PHOTOGRAPHS}
    images["Landsat 7"] = workspace.data / "landsat7/olinda.tif"
    runs = [(name, "tarr") for name in images] + [("camera", n) for n in ("eckhorn", "icm", "scm")]
    runs = [(*run, _STEPS) for run in runs] + [("camera", "tarr", steps) for steps in (24, 32)]
    for name, neuron, steps in runs:
        golden, rtl = (
            fanin.segment(images[name], on=on, neuron=neuron, steps=steps)
            for on in ("golden", "rtl")
        )
        equal = (golden.run.first == rtl.run.first).all(axis=2)
        bands = str(golden.run.first.shape[2])
        yield {
            "Image": name,
            "Bands": bands,
            "Neuron": f"`{neuron}`, {steps} steps",
            "Pixels that agree": f"{equal.mean():.2%}",
        }


def hardware(workspace: Workspace) -> Iterator[dict[str, str]]:
    stream, array = {"width": 512, "height": 512}, {"architecture": "array"}
    designs = [
        fanin.new("pcnn", **parameters).design
        for parameters in (
            *({**array, "width": side, "height": side} for side in (10, 8)),
            *({**stream, "steps": steps} for steps in (32, 24, 16)),
        )
    ]
    routed = process.each(lambda design: route_alone(design, ECP5, 0), designs, lambda _: None)
    for design, found in reversed(list(zip(designs, routed, strict=True))):
        mhz, size = found.routing.fmax_mhz, f"{design.width}×{design.height}"
        # An array also spends cycles on loading.
        busy = (
            1
            if design.architecture == "stream"
            else design.steps / (design.lead + design.steps + 2)
        )
        yield {
            "Core": f"`{design.architecture}`, {size}, {design.steps} steps",
            "Device": found.device,
            "LUTs": f"{found.area:,}",
            "LUTs a neuron": f"{found.area / design.neurons:.0f}",
            "Fmax": f"{mhz:.1f} MHz",
            "Updates a second": f"{mhz * design.neurons * busy / 1000:.2f} billion",
        }


def plain_loop(neuron: pcnn.Neuron, codes: Any) -> list[Any]:
    """Tarr's neuron as anyone would write it, in float64."""
    X, kernel, pulses = codes / 256, np.array(neuron.kernel), []
    L, Y, T = np.zeros_like(X), np.zeros_like(X), np.full_like(X, neuron.threshold_start)
    for _ in range(_STEPS):
        L = neuron.linking_decay * L + ndimage.correlate(Y, kernel, mode="constant")
        T = neuron.threshold_decay * np.where(Y, neuron.threshold_start, T)
        pulses.append(X * (1 + neuron.linking_strength * L) > T)
        Y = pulses[-1].astype(np.float64)
    return pulses


def _seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def speed(workspace: Workspace) -> Iterator[dict[str, str]]:
    neuron, codes = pcnn.Neuron.preset(), skimage.data.camera()
    ours = pcnn.pulse(neuron, codes, _STEPS)
    for step, wanted in enumerate(plain_loop(neuron, codes), 1):
        if not np.array_equal(ours.at(step)[:, :, 0], wanted):
            raise SystemExit(f"The two differ at step {step}")
    jobs = (lambda: pcnn.pulse(neuron, codes, _STEPS), lambda: plain_loop(neuron, codes))
    times = [[_seconds(job) for job in jobs] for _ in range(_REPEATS)]
    quick, slow = map(statistics.median, zip(*times, strict=True))
    rate = codes.size * _STEPS / 1e6
    yield {
        "What": "512×512 in the golden model",
        "Result": f"{rate / quick:,.0f} million updates a second",
    }
    yield {
        "What": "The same in a `scipy.ndimage` loop",
        "Result": f"{rate / slow:,.0f} million, so {slow / quick:.0f}× slower",
    }
    np.save(workspace.folder / "512.npy", codes)
    np.save(workspace.folder / "4096.npy", np.tile(codes, (8, 8)))
    np.save(workspace.folder / "4096-rgb.npy", np.tile(skimage.data.astronaut(), (8, 8, 1)))
    workspace.fanin("new", "pcnn", "--width", 512, "--height", 512, "-o", "stream.fanin")
    workspace.fanin(
        "new", "pcnn", "--width", 32, "--height", 32, "--architecture", "array", "-o", "array.fanin"
    )
    for what, arguments in {
        "`fanin segment`, 512×512": "segment 512.npy -o s.png",
        "The same `--on rtl`": "segment 512.npy -o s.png --on rtl",
        "`fanin segment`, 4096×4096": "segment 4096.npy -o s.png",
        "The same in three bands": "segment 4096-rgb.npy -o s.png",
        "`fanin verify`, a 512×512 `stream`": "verify stream.fanin",
        "`fanin verify`, a 32×32 `array`": "verify array.fanin",
    }.items():
        cost = workspace.fanin(*arguments.split())
        yield {"What": what, "Result": f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB"}


def peer(workspace: Workspace) -> Iterator[dict[str, str]]:
    try:
        import pulse_coupled_nn
    except ImportError:
        yield {"Skipped": "this needs `pip install pulse-coupled-nn`"}
        return
    codes = skimage.data.camera()
    for preset, name in ("eckhorn", "ClassicalPCNN"), ("icm", "ICM"), ("scm", "SCM"):
        neuron = pcnn.Neuron.preset(preset)
        theirs, kernel = (
            getattr(pulse_coupled_nn, name)(codes.shape, "gaussian", 3),
            np.array(neuron.kernel),
        )
        theirs.f, theirs.h = neuron.feeding_decay or neuron.potential_decay, neuron.linking_decay
        theirs.g, theirs.v_theta = neuron.threshold_decay, neuron.threshold_jump
        theirs.v_f, theirs.v_l, theirs.beta = neuron.feeding_gain, 1, neuron.linking_strength
        # Its ICM and SCM have no gain but the kernel's own.
        gain = {"icm": neuron.feeding_gain, "scm": neuron.linking_strength}.get(preset, 1)
        theirs.M = theirs.W = gain * kernel
        theirs.Theta = np.full(codes.shape, neuron.threshold_start)
        ours = pcnn.pulse(neuron, codes, _STEPS)
        wrong = sum(
            (theirs.iterate(codes / 256) != ours.at(n + 1)[:, :, 0]).sum() for n in range(_STEPS)
        )
        yield {
            "Preset": f"`{preset}`",
            "Its class": name,
            "Pulses that differ": f"{wrong:,} of {codes.size * _STEPS:,}",
        }
