"""Files, samples, frames and arrays, read as finite numbers and labels."""

from fanin.data.load import (
    load_complete_rows,
    load_rows,
    load_test,
    load_training,
    load_unsupervised,
)
from fanin.data.schema import Column, Dataset, Schema
from fanin.data.sources import SAMPLES, Source

__all__ = [
    "SAMPLES",
    "Column",
    "Dataset",
    "Schema",
    "Source",
    "load_complete_rows",
    "load_rows",
    "load_test",
    "load_training",
    "load_unsupervised",
]
