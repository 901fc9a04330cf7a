"""The options that ``run``, ``train`` and ``sweep`` share, written once."""

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from fanin.catalogue import ESTIMATORS
from fanin.cli.options import Effort, FanIn, Label, given
from fanin.errors import InputError


def _text(metavar: str, help: str) -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=help)]


def _whole(help: str) -> Any:
    return Annotated[int | None, Option(metavar="N", help=help)]


def _real(metavar: str, help: str) -> Any:
    return Annotated[float | None, Option(metavar=metavar, help=help)]


def _flag(name: str, help: str) -> Any:
    return Annotated[bool | None, Option(name, help=help, show_default=False)]


_COMMON = "Options"
_GROUPS = {
    _COMMON: {
        "kind": _text("NAME", f"One of {', '.join(ESTIMATORS)}. [default: lut]"),
        "label": Label,
        "ignore": Annotated[
            list[str] | None, Option(metavar="COLUMN", help="One to leave out. May be repeated.")
        ],
        "luts": _whole("The most LUTs for the core. [default: to suit the data]"),
        "effort": Effort,
        "clock": Annotated[
            float | None,
            Option(metavar="MHZ", help="Pipeline the core for this. [default: 3 LUTs a cycle]"),
        ],
        "image": _text("HxW", "Rows are pictures of this size."),
        "class_weight": _text("balanced|LABEL=W,…", "How much a class's rows count."),
    },
    "For several kinds": {
        "tuple_size": _whole("A node's inputs. [default: a LUT's; if it learns, by trial]"),
        "levels": _whole("Thresholds or cells across a feature. [default: to suit the data]"),
        "hidden": _text("N[,N…]", "The units of each hidden layer. [default: to suit the data]"),
        "epochs": _whole("Passes over the rows, on the host. [default: to suit the data]"),
        "learning_rate": _real("RATE", "[default: 0.25; discrete, 0.05; perceptrons, 0.01]"),
        "penalty": _real(
            "X", "On a perceptron's squared weights, or beside reward-penalty's reward."
        ),
        "weight_bits": _whole("[default: 16 for sllup, and 12 for hypernet]"),
    },
    "For boxes, upstart and discrete": {
        "fan_in": FanIn,
        "pruning": Annotated[
            float | None,
            Option(metavar="ROWS", help="Rows that a box (0) or an upstart connection must earn."),
        ],
        "dichotomies": _text(
            "pairs|tree", "For upstart: how classes are told. [default: by classes]"
        ),
        "iterations": _whole("For discrete: rounds of bisection. [default: 6]"),
    },
    "For wisard, regression, sllup and solnn, which learn on the chip": {
        "nodes": _whole("The RAMs. [default: to suit the device]"),
        "address_bits": _whole("Longer tuples are hashed to this. [default: to suit the device]"),
        "code": _text("NAME", "quantile, uniform, gray, cmac or rank. [default: by trial]"),
        "steps": _whole("For gray and cmac: offsets in a cell. [default: 16]"),
        "repetition": _flag("--repetition", "Sample the retina with repetition."),
        "counter_bits": _whole(
            "[default: by trial for wisard, 11 for regression, and 3 for solnn]"
        ),
        "bleaching": _text(
            "auto|off|B,…", "For wisard: the counts that make a vote. [default: auto]"
        ),
        "target_bits": _whole("[default: 10 for regression, and 12 for sllup]"),
        "target_range": _text(
            "LOW,HIGH", "What the chip can learn. [default: the training targets']"
        ),
        "kernel": _text("linear", "For sllup: weigh each node by a B-spline."),
        "normalised": _flag("--normalised", "Divide by the sum of the kernels."),
        "clusters": _whole("For solnn: the most that it can form. [default: up to 10, by trial]"),
        "radius": _real("SHARE", "For solnn: a cluster's reach, up to 1. [default: by trial]"),
    },
    "For mlp, mlp-regression, tree-perceptron, tree-shared and coding-layer": {
        "activation": _text("tanh|logistic|relu", "[default: tanh]"),
        "loss": _text("cross-entropy|squared", "[default: cross-entropy]"),
        "solver": _text("adam|sgd", "[default: adam]"),
        "batch_size": _whole("The rows to a step. [default: 8 to 128]"),
        "credit_scale": _real("X", "Multiplies hidden layers' steps. [default: 1]"),
        "derivative_noise": _real("X", "The most added to a slope. [default: 0]"),
        "macs": _text(
            "N|all", "Fold onto N multipliers, or not at all. [default: to suit the device]"
        ),
        "error": _real(
            "X", "The most that a score may be off. [default: RMS 1/256 of their spread]"
        ),
        "coding": _whole("For coding-layer: the units that code the features. [default: up to 16]"),
        "sessions": _whole("For tree-perceptron: the most tries at a subnetwork. [default: 3]"),
        "tolerance": _real(
            "SHARE", "For tree-perceptron: the errors that a try may leave. [default: 0]"
        ),
        "max_hidden": _whole(
            "For tree-perceptron: what a subnetwork may grow to. [default: up to 32]"
        ),
    },
    "For hypernet": {
        "subunits": _whole("Those of a hidden unit. [default: to read 32 features]"),
        "rule": _text("NAME", "conjugate (the default), steepest, gradient or reward-penalty."),
        "decay": _real("X", "The price of a subunit's variance. [default: 0.03]"),
    },
}
_OPTIONS = {name: option for group in _GROUPS.values() for name, option in group.items()}


class TrainingCommand(TyperCommand):
    """Its help has the common options first, and the rest under the kinds that take them."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        titles = {name: title for title, group in _GROUPS.items() for name in group}
        sections: dict[str, list[Any]] = {title: [] for title in ("Arguments", *_GROUPS)}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else _COMMON
            sections[titles.get(parameter.name or "", usual)].append(parameter.get_help_record(ctx))
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def with_training[F: Callable[..., None]](command: F) -> F:
    """Show Typer these options in place of the command's ``**training``."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    options = {n: option for n, option in _OPTIONS.items() if n not in command.__annotations__}
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in options.items()
    ]
    command.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    command.__annotations__ |= options
    return command


def settings(training: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as ``fanin.train`` takes them."""
    read = {
        "ignore": training["ignore"] or None,
        "image": _size(training["image"]),
        "target_range": _numbers(training["target_range"], float, "--target-range", "0,100"),
    }
    if hidden := _numbers(training["hidden"], int, "--hidden", "32 or 32,16"):
        read["hidden"] = hidden if len(hidden) > 1 else hidden[0]
    if (training["macs"] or "").isdecimal():
        read["macs"] = int(training["macs"])
    if training["bleaching"] not in ("auto", "off"):
        read["bleaching"] = _numbers(training["bleaching"], int, "--bleaching", "1,2,4")
    if training["class_weight"] not in (None, "balanced"):
        read["class_weight"] = _weights(training["class_weight"])
    return given(**training | read)


def _weights(text: str) -> dict[str, float]:
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        return {label.strip(): float(weight) for label, _, weight in pairs}
    except ValueError:
        raise InputError(
            f"--class-weight takes balanced, or weights such as fault=10,ok=1, not {text!r}"
        ) from None


def _numbers(text: str | None, sort: type, option: str, example: str) -> Any:
    try:
        return None if text is None else tuple(map(sort, text.split(",")))
    except ValueError:
        raise InputError(f"{option} takes numbers such as {example}, not {text!r}") from None


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+)[xX×](\d+)", text)
    if match is None:
        raise InputError(f"--image takes a height and a width, such as 28x28, not {text!r}")
    return int(match[1]), int(match[2])
