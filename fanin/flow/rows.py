"""The rows that a model is trained on, and those that it is measured on."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from fanin.data import Dataset, Source, load_test, load_training, load_unsupervised
from fanin.flow.evaluate import hold_out
from fanin.flow.inputs import noted
from fanin.hdl.design import Design


class Rows(NamedTuple):
    training: Dataset
    testing: Dataset
    source: Literal["test", "held-out", "training"]


def read_rows(
    data: Source,
    sort: type[Design],
    *,
    label: str | None = None,
    ignore: str | Iterable[str] = (),
    test: Source | None = None,
    seed: int,
) -> Rows:
    """As designs of this ``sort`` need them. With no ``test``, clusters are measured on all."""
    continuous, unsupervised = sort.continuous, sort.unsupervised
    training = noted(
        load_training(
            data, label=label, ignore=ignore, continuous=continuous, unsupervised=unsupervised
        )
    )
    if test is None and unsupervised:
        return Rows(training, training, "training")
    if test is None:
        return Rows(*hold_out(training, seed), "held-out")
    if unsupervised:
        return Rows(training, noted(load_unsupervised(test, training.schema)), "test")
    classes = () if continuous else np.unique(np.asarray(training.y))
    testing = load_test(test, training.schema, labels=classes, continuous=continuous)
    return Rows(training, noted(testing), "test")
