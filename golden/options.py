"""Checks of whole-number options. Designs use them too, and must not wait for scikit-learn."""

from numbers import Integral

from fanin.errors import InputError

MAX_LUTS = 100_000


def check_whole(name: str, value: object, least: int, most: int) -> None:
    """``value`` may also be None."""
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def check_luts(luts: object) -> None:
    check_whole("luts", luts, 1, MAX_LUTS)
