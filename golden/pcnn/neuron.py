"""The parameters of a pulse-coupled neuron, and the presets that make it one model or another."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fanin.errors import InputError, choose

MAX_STEPS = 64
MAX_BANDS = 16
#: By the last step, a preset's threshold has fallen to about this share of its start.
DARKEST = 1 / 8

_KERNEL = ((0.5, 1.0, 0.5), (1.0, 0.0, 1.0), (0.5, 1.0, 0.5))
_LARGEST = 1024

# Every constant is a power of two or the sum of two, so that in hardware it is a shift.
_ADDITIVE = {"threshold_start": 1.25, "threshold_jump": 8.0}
PRESETS: dict[str, dict[str, float]] = {
    "tarr": {},
    "eckhorn": {**_ADDITIVE, "feeding_decay": 0.25, "feeding_gain": 1 / 128},
    "icm": {**_ADDITIVE, "feeding_decay": 0.25, "feeding_gain": 1 / 32, "linking_strength": 0.0},
    "scm": {**_ADDITIVE, "potential_decay": 0.25, "linking_decay": 0.0},
}


class Tap(NamedTuple):
    """A neuron hears the one that is ``down``, ``right`` and, cyclically, ``band`` away."""

    down: int
    right: int
    band: int
    weight: float


@dataclass(frozen=True, kw_only=True)
class Neuron:
    """At each step, with X the pixel as a share of full scale and Y the pulses of the step before:

        K = kernel * Y  +  band_coupling · (Y of the same pixel's other bands)
        F = feeding_decay · F  +  X  +  feeding_gain · K
        L = linking_decay · L  +  K                                  Tarr's equation 3
        U = potential_decay · U  +  F · (1 + linking_strength · L)   equation 1, with β
        θ = threshold_decay · θ  +  threshold_jump · Y
        Y = U > θ                                                    equation 2

    With no ``threshold_jump``, a pulse instead puts θ back to ``threshold_start`` (θ_max) before it
    decays, as in equation 3. A decay is the factor of one step, e^(−1/α) in Tarr's terms. Every
    frame starts from θ = ``threshold_start`` and all else 0. No pulse comes from outside the frame.

    With ``fast_linking``, L takes the pulses of the step itself, which spread until no more fire.
    """

    kernel: tuple[tuple[float, ...], ...] = _KERNEL
    band_coupling: float = 0.5
    feeding_decay: float = 0.0
    feeding_gain: float = 0.0
    linking_decay: float = 0.25
    linking_strength: float = 1 / 16
    potential_decay: float = 0.0
    threshold_start: float = 1.0
    threshold_decay: float = 0.875
    threshold_jump: float | None = None
    fast_linking: bool = False

    def __post_init__(self) -> None:
        if len(self.kernel) not in (3, 5) or {*map(len, self.kernel)} != {len(self.kernel)}:
            sizes = " and ".join(sorted({str(len(row)) for row in self.kernel})) or "0"
            raise InputError(f"A kernel is 3×3 or 5×5, not {len(self.kernel)} rows of {sizes}")
        for weight in np.ravel(self.kernel):
            if not abs(weight) <= _LARGEST:
                raise InputError(f"A kernel's weights are within ±{_LARGEST}, unlike {weight}")
        for name, value in vars(self).items():
            most = 1 if name.endswith("_decay") else _LARGEST
            if name != "kernel" and value is not None and not 0 <= value <= most:
                raise InputError(f"The {name.replace('_', ' ')} is from 0 to {most}, not {value}")
        if self.fast_linking and np.min(self.kernel) < 0:
            raise InputError(
                "Fast linking takes no negative weight, since the pulses might never settle, and "
                f"the kernel has {np.min(self.kernel)}"
            )

    @classmethod
    def preset(cls, name: str = "tarr", *, steps: int = 16, **changes: Any) -> Self:
        """``tarr``, ``eckhorn``, ``icm`` or ``scm``, with a threshold that suits ``steps``."""
        check_steps(steps)
        settings = choose("neuron", name, PRESETS)
        if unknown := changes.keys() - {*NUMBERS, "kernel", "fast_linking"}:
            raise InputError(f"A neuron has no parameter {min(unknown)!r}")
        decay = DARKEST ** (1 / steps)
        if "threshold_jump" in settings:
            decay = 1 - 2.0 ** min(round(math.log2(1 - decay)), -1)
        given = {key: _plain(key, value) for key, value in changes.items()}
        return replace(cls(), **{"threshold_decay": decay, **settings, **given})

    @property
    def radius(self) -> int:
        return len(self.kernel) // 2

    def taps(self, bands: int) -> list[Tap]:
        """Every connection that has a weight. Their number is the linking fan-in."""
        around = [
            Tap(down - self.radius, right - self.radius, 0, weight)
            for down, row in enumerate(self.kernel)
            for right, weight in enumerate(row)
        ]
        across = [Tap(0, 0, band, self.band_coupling) for band in range(1, bands)]
        return [tap for tap in (*around, *across) if tap.weight]


#: The parameters that are plain numbers.
NUMBERS = tuple(f.name for f in fields(Neuron) if f.name not in ("kernel", "fast_linking"))


def check_steps(steps: int) -> None:
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"A frame takes 1 to {MAX_STEPS} steps, not {steps}")


def _plain(name: str, value: Any) -> Any:
    """A parameter as the type that a model file holds. A kernel may be text, or a flat list."""
    try:
        if name != "kernel":
            return (
                bool(value) if name == "fast_linking" else None if value is None else float(value)
            )
        listed = (
            value.replace(",", " ").replace(";", " ").split() if isinstance(value, str) else value
        )
        weights = np.array(listed, float)
    except TypeError, ValueError:
        raise InputError(f"The {name.replace('_', ' ')} must be numeric, not {value!r}") from None
    if weights.size not in (9, 25):
        raise InputError(f"A kernel is 3×3 or 5×5, so has 9 or 25 weights, not {weights.size}")
    return tuple(map(tuple, weights.reshape(math.isqrt(weights.size), -1).tolist()))
