"""What the steps are given: a model or its file, and rows of data."""

from fanin import modelfile, progress
from fanin.data import Dataset
from fanin.errors import InputError
from fanin.files import PathLike
from fanin.model import Model

ModelSource = Model | PathLike


def open_model(source: ModelSource) -> Model:
    return source if isinstance(source, Model) else modelfile.load(source)


def noted(dataset: Dataset) -> Dataset:
    """``dataset``, once the user has been told what reading it left out or assumed."""
    for note in dataset.notes:
        progress.note(note)
    return dataset


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"A seed is a whole number from 0 to {2**32 - 1}, not {seed}")
