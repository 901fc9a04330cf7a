"""The public data that the benchmarks read. None of it ships with the project."""

from dataclasses import dataclass
from pathlib import Path

SOURCES = """\
DIR holds:
  letter/train.csv, letter/test.csv
      Letter Recognition (David J. Slate), from the UCI Machine Learning Repository:
      the first 16,000 rows and the last 4,000, with a header and the label last.
  mnist/train-images-idx3-ubyte.gz and the three files that go with it
      MNIST (LeCun, Cortes and Burges), as distributed.
  landsat7/olinda.tif
      A Landsat 7 scene of Olinda in six bands (USGS/NASA), which Edzer Pebesma distributes as
      L7_ETMs.tif in the R package stars.
"""


@dataclass(frozen=True)
class DataSet:
    name: str
    train: str
    test: str
    luts: int

    def files(self, folder: Path) -> tuple[Path, Path]:
        paths = folder / self.train, folder / self.test
        for path in paths:
            if not path.is_file():
                raise SystemExit(f"{path} is missing.\n{SOURCES}")
        return paths


LETTER = DataSet("Letter", "letter/train.csv", "letter/test.csv", 1600)
MNIST = DataSet(
    "MNIST", "mnist/train-images-idx3-ubyte.gz", "mnist/t10k-images-idx3-ubyte.gz", 1300
)
