"""Every kind of design, by name. Nothing is imported until a kind is used."""

import pkgutil
from dataclasses import dataclass
from typing import Any

from fanin.errors import choose


@dataclass(frozen=True)
class Kind:
    """Where to find a kind's ``Design`` class, and the estimator that its ``lower`` takes."""

    design: str
    estimator: str


KINDS = {
    "lut": Kind(
        "fanin.hdl.ntuple.classifier:LutDesign", "fanin.golden.ntuple.classifier:LutClassifier"
    ),
}


def design_class(kind: str) -> Any:
    return pkgutil.resolve_name(choose("kind", kind, KINDS).design)


def estimator_class(kind: str) -> Any:
    return pkgutil.resolve_name(choose("kind", kind, KINDS).estimator)
