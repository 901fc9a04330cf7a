"""Turn small neural networks into checked hardware.

Each name is imported when it is first used, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fanin.errors import FaninError as FaninError
    from fanin.flow.build import boards as boards
    from fanin.flow.build import build as build
    from fanin.flow.connection import connect as connect
    from fanin.flow.convert import convert as convert
    from fanin.flow.cosimulate import cosimulate as cosimulate
    from fanin.flow.doctor import doctor as doctor
    from fanin.flow.emulate import emulate as emulate
    from fanin.flow.ip import rtl as rtl
    from fanin.flow.learn import learn as learn
    from fanin.flow.new import new as new
    from fanin.flow.predict import predict as predict
    from fanin.flow.records import query as query
    from fanin.flow.records import store as store
    from fanin.flow.report import report as report
    from fanin.flow.run import run as run
    from fanin.flow.segment import segment as segment
    from fanin.flow.stock import cache as cache
    from fanin.flow.sweep import sweep as sweep
    from fanin.flow.theory import theory as theory
    from fanin.flow.train import train as train
    from fanin.flow.verify import verify as verify
    from fanin.golden.boxes.classifier import BoxClassifier as BoxClassifier
    from fanin.golden.cmm.estimator import MatrixMemory as MatrixMemory
    from fanin.golden.hard.discrete import DiscreteClassifier as DiscreteClassifier
    from fanin.golden.hard.upstart import UpstartClassifier as UpstartClassifier
    from fanin.golden.hypernet.classifier import HyperNetClassifier as HyperNetClassifier
    from fanin.golden.mlp.dense import CodingLayerClassifier as CodingLayerClassifier
    from fanin.golden.mlp.dense import MlpClassifier as MlpClassifier
    from fanin.golden.mlp.dense import MlpRegressor as MlpRegressor
    from fanin.golden.mlp.dense import TreeSharedClassifier as TreeSharedClassifier
    from fanin.golden.mlp.tree import TreePerceptronClassifier as TreePerceptronClassifier
    from fanin.golden.ntuple.classifier import LutClassifier as LutClassifier
    from fanin.golden.ram.classifier import WisardClassifier as WisardClassifier
    from fanin.golden.ram.clusterer import SolnnClusterer as SolnnClusterer
    from fanin.golden.ram.regressors import SllupRegressor as SllupRegressor
    from fanin.golden.ram.regressors import TupleRegressor as TupleRegressor
    from fanin.hdl.beats import Field as Field
    from fanin.model import Model as Model
    from fanin.modelfile import load as load
    from fanin.modelfile import save as save

_HOMES = {
    "BoxClassifier": "golden.boxes.classifier",
    "CodingLayerClassifier": "golden.mlp.dense",
    "DiscreteClassifier": "golden.hard.discrete",
    "FaninError": "errors",
    "Field": "hdl.beats",
    "HyperNetClassifier": "golden.hypernet.classifier",
    "LutClassifier": "golden.ntuple.classifier",
    "MlpClassifier": "golden.mlp.dense",
    "MlpRegressor": "golden.mlp.dense",
    "MatrixMemory": "golden.cmm.estimator",
    "Model": "model",
    "SllupRegressor": "golden.ram.regressors",
    "TreePerceptronClassifier": "golden.mlp.tree",
    "TreeSharedClassifier": "golden.mlp.dense",
    "SolnnClusterer": "golden.ram.clusterer",
    "TupleRegressor": "golden.ram.regressors",
    "UpstartClassifier": "golden.hard.upstart",
    "WisardClassifier": "golden.ram.classifier",
    "boards": "flow.build",
    "build": "flow.build",
    "connect": "flow.connection",
    "cache": "flow.stock",
    "convert": "flow.convert",
    "cosimulate": "flow.cosimulate",
    "doctor": "flow.doctor",
    "emulate": "flow.emulate",
    "learn": "flow.learn",
    "load": "modelfile",
    "new": "flow.new",
    "predict": "flow.predict",
    "query": "flow.records",
    "report": "flow.report",
    "rtl": "flow.ip",
    "run": "flow.run",
    "save": "modelfile",
    "segment": "flow.segment",
    "store": "flow.records",
    "sweep": "flow.sweep",
    "theory": "flow.theory",
    "train": "flow.train",
    "verify": "flow.verify",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("data", "errors", "progress"):
        return importlib.import_module(f"fanin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fanin' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fanin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
