"""What the steps are given: a model or its file, and rows of data."""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin import modelfile, progress
from fanin.data import Dataset, Source, load_complete_rows
from fanin.errors import InputError
from fanin.files import PathLike
from fanin.model import Model

ModelSource = Model | PathLike


def open_model(source: ModelSource) -> Model:
    if isinstance(source, str | os.PathLike):
        return modelfile.load(source)
    return modelfile.require_model(source)


def noted(dataset: Dataset) -> Dataset:
    """``dataset``, once the user has been told what reading it left out or assumed."""
    for note in dataset.notes:
        progress.note(note)
    return dataset


def complete_rows(model: Model, sources: Sequence[Source], *, quiet: bool) -> NDArray[Any] | None:
    """The features of every complete row in ``sources``, or None if there is no source."""
    whole = model.design.whole_numbers
    tables = [load_complete_rows(source, model.schema, whole=whole) for source in sources]
    return np.concatenate([(t if quiet else noted(t)).X for t in tables]) if tables else None


def checked_seed(seed: int) -> int:
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise InputError(f"A seed is a whole number from 0 to {2**32 - 1}, not {seed!r}")
    return int(seed)
