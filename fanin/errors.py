"""The errors that a user can act on. Each carries the command line's exit status."""

from collections.abc import Mapping


class FaninError(Exception):
    """Base of every error whose message is meant for the user."""

    status = 2


class InputError(FaninError, ValueError):
    """A file or an option is wrong. The message names the thing, the rule and the value."""


class ToolError(FaninError):
    """An outside tool is missing, failed or ran past its time limit."""


class FitError(FaninError):
    """The design does not fit its budget, its device or its clock."""

    status = 1


class VerificationError(FaninError):
    """The hardware and its model disagree."""

    status = 1


class LinkError(FaninError):
    """A board does not answer, holds another design, or lost what it had been sent."""

    status = 1


def choose[T](kind: str, name: str, choices: Mapping[str, T]) -> T:
    """``choices[name]`` in any case, or an error that lists them."""
    if name.lower() not in choices:
        raise InputError(f"There is no {kind} {name!r}. Choose from {', '.join(choices)}.")
    return choices[name.lower()]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
