"""The study of pulse-coupled neurons: AT² against the linking fan-in, in both architectures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fanin.errors import InputError
from fanin.flow.theory.measuring import measure_rows, tool_versions
from fanin.flow.theory.results import Row, Study, Verdict
from fanin.fpga.families import Family
from fanin.golden.pcnn.neuron import Neuron
from fanin.hdl.pcnn.design import PcnnDesign

FAN_INS = (4, 8, 12, 20, 24)

# Small enough to route quickly. The array's middle neuron hears a whole 5×5 kernel, and those at
# its border are the same kept circuit with some inputs tied low.
_SHAPES = {"stream": {"height": 128, "width": 128}, "array": {"height": 5, "width": 5}}
_STEPS = 8


def nearest_kernel(fan_in: int) -> list[list[float]]:
    """The nearest neighbours, each weighing 1 / distance², to the nearest power of two."""
    if not 1 <= fan_in <= FAN_INS[-1]:
        raise InputError(f"A 5×5 kernel gives a linking fan-in of 1 to {FAN_INS[-1]}, not {fan_in}")
    distances = {(r, c): (r - 2) ** 2 + (c - 2) ** 2 for r in range(5) for c in range(5)}
    kernel = [[0.0] * 5 for _ in range(5)]
    for row, column in sorted(distances, key=distances.__getitem__)[1 : fan_in + 1]:
        kernel[row][column] = 2.0 ** -round(math.log2(distances[row, column]))
    return kernel


def study(
    fan_ins: Sequence[int] | None, families: Sequence[Family], seed: int, scheduler: str | None
) -> Study:
    """A is the core's area for each neuron circuit, and T is the clock's period: one update."""
    if not families:
        raise InputError(
            "The paper has no formula for these neurons, so give a --family to measure"
        )
    designs = [
        PcnnDesign(
            neuron=Neuron.preset(steps=_STEPS, kernel=nearest_kernel(fan_in)),
            steps=_STEPS,
            architecture=architecture,
            height=shape["height"],
            width=shape["width"],
        )
        for architecture, shape in _SHAPES.items()
        for fan_in in fan_ins or FAN_INS
    ]
    rows = [Row(d.architecture, d.pixel_bits, len(d.datapath.taps), None) for d in designs]
    done, not_measured = measure_rows(rows, dict(enumerate(designs)), families, seed, scheduler)
    each = tuple(
        replace(
            row,
            measured=tuple(
                replace(m, area=m.area / d.neurons, at2=m.at2 / d.neurons) for m in row.measured
            ),
        )
        for row, d in zip(done, designs, strict=True)
    )
    names = tuple(family.name for family in families)
    verdicts = tuple(_verdicts(each, names))
    return Study(
        "pcnn", names, seed, verdicts, (), {}, {}, each, not_measured, tool_versions(families)
    )


def _verdicts(rows: Sequence[Row], families: Sequence[str]) -> Iterator[Verdict]:
    for family in families:
        for architecture in _SHAPES:
            found = {
                r.fan_in or 0: m for r in rows if r.circuit == architecture and (m := r.on(family))
            }
            if not found:
                continue
            best, low, high = min(found, key=lambda size: found[size].at2), min(found), max(found)
            ratios = ", ".join(
                f"{m.at2 / found[best].at2:.2f} at {size}"
                for size, m in found.items()
                if size != best
            )
            yield Verdict(
                f"The {architecture} on {family}",
                f"AT² is least at a linking fan-in of {best}."
                + f" Over that it is {ratios}." * bool(ratios),
                explanation=(
                    f"From fan-in {low} to {high}, a neuron's area is multiplied by "
                    f"{found[high].area / found[low].area:.2f} and the clock's period by "
                    f"{found[high].delay_ns / found[low].delay_ns:.2f}. Unlike a gate's, this "
                    "fan-in changes what is computed, and more of it saves no depth."
                ),
            )
