"""Every kind of design, by name. Nothing is imported until a kind is used."""

import inspect
import pkgutil
from annotationlib import Format
from dataclasses import dataclass
from typing import Any

from fanin.errors import InputError, choose


@dataclass(frozen=True)
class Kind:
    """Where to find a kind's ``Design`` class, and the estimator that its ``lower`` takes.

    A kind with no estimator needs no training, or is ``converted`` from another library's.
    """

    design: str
    estimator: str | None = None
    converted: bool = False


KINDS = {
    "lut": Kind(
        "fanin.hdl.ntuple.classifier:LutDesign", "fanin.golden.ntuple.classifier:LutClassifier"
    ),
    "boxes": Kind("fanin.hdl.boxes:BoxDesign", "fanin.golden.boxes.classifier:BoxClassifier"),
    "upstart": Kind("fanin.hdl.hard:UpstartDesign", "fanin.golden.hard.upstart:UpstartClassifier"),
    "discrete": Kind(
        "fanin.hdl.hard:DiscreteDesign", "fanin.golden.hard.discrete:DiscreteClassifier"
    ),
    "wisard": Kind(
        "fanin.hdl.ram.wisard:WisardDesign", "fanin.golden.ram.classifier:WisardClassifier"
    ),
    "regression": Kind(
        "fanin.hdl.ram.regression:RegressionDesign", "fanin.golden.ram.regressors:TupleRegressor"
    ),
    "sllup": Kind("fanin.hdl.ram.sllup:SllupDesign", "fanin.golden.ram.regressors:SllupRegressor"),
    "mlp": Kind("fanin.hdl.mlp.design:MlpDesign", "fanin.golden.mlp.dense:MlpClassifier"),
    "mlp-regression": Kind(
        "fanin.hdl.mlp.design:MlpRegressionDesign", "fanin.golden.mlp.dense:MlpRegressor"
    ),
    "tree-perceptron": Kind(
        "fanin.hdl.mlp.design:TreePerceptronDesign",
        "fanin.golden.mlp.tree:TreePerceptronClassifier",
    ),
    "tree-shared": Kind(
        "fanin.hdl.mlp.design:TreeSharedDesign", "fanin.golden.mlp.dense:TreeSharedClassifier"
    ),
    "coding-layer": Kind(
        "fanin.hdl.mlp.design:CodingLayerDesign", "fanin.golden.mlp.dense:CodingLayerClassifier"
    ),
    "hypernet": Kind(
        "fanin.hdl.hypernet.design:HyperNetDesign",
        "fanin.golden.hypernet.classifier:HyperNetClassifier",
    ),
    "cmm": Kind("fanin.hdl.cmm.design:MatrixDesign"),
    "solnn": Kind("fanin.hdl.ram.solnn:SolnnDesign", "fanin.golden.ram.clusterer:SolnnClusterer"),
    "comparator": Kind("fanin.hdl.threshold.comparator:ComparatorDesign"),
    "function": Kind("fanin.hdl.threshold.function:FunctionDesign"),
    "pcnn": Kind("fanin.hdl.pcnn.design:PcnnDesign"),
    "gate": Kind("fanin.hdl.threshold.gate:GateDesign"),
    "forest": Kind("fanin.hdl.forest.design:ForestDesign", converted=True),
    "forest-regression": Kind("fanin.hdl.forest.design:ForestRegressionDesign", converted=True),
}
ESTIMATORS = {name: kind.estimator for name, kind in KINDS.items() if kind.estimator}


def design_class(kind: str) -> Any:
    return pkgutil.resolve_name(choose("kind", kind, KINDS).design)


def estimator_class(kind: str) -> Any:
    if kind in KINDS and KINDS[kind].converted:
        raise InputError(f"A {kind} is fitted by scikit-learn. Give it to fanin.convert in Python.")
    if kind in KINDS and kind not in ESTIMATORS:
        raise InputError(f"A {kind} is not trained. Make one with `fanin new {kind}`.")
    return pkgutil.resolve_name(choose("kind", kind, ESTIMATORS))


def kind_of(estimator: object) -> str | None:
    """The kind that ``estimator`` is trained for, if it is one of this package's."""
    return next((kind for kind in ESTIMATORS if isinstance(estimator, estimator_class(kind))), None)


def lowering_options(kind: str) -> dict[str, Any]:
    """The options that shape a kind's hardware and not its training, with their defaults."""
    # As text, since annotations name estimators that are not imported.
    signature = inspect.signature(design_class(kind).lower, annotation_format=Format.STRING)
    parameters = signature.parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
