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
  fashion-mnist/train-images-idx3-ubyte.gz and the three files that go with it
      Fashion-MNIST (Zalando Research), as distributed. Debian has it as dataset-fashion-mnist.
  satimage/train.csv, satimage/test.csv
      Statlog Landsat Satellite (Ashwin Srinivasan; NASA), from the UCI repository, as split there.
  concrete/data.csv
      Concrete Compressive Strength (I-Cheng Yeh), from the UCI repository, with the strength last.
  santafe-laser/data.csv
      Set A of the Santa Fe competition (Hübner, Abraham and Weiss), with its continuation: a
      header, and then the time and the intensity.
  landsat7/olinda.tif
      A Landsat 7 scene of Olinda in six bands (USGS/NASA), which Edzer Pebesma distributes as
      L7_ETMs.tif in the R package stars.
"""


def find(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise SystemExit(f"{folder / name} is missing.\n{SOURCES}")
    return folder / name


@dataclass(frozen=True)
class DataSet:
    name: str
    train: str
    test: str

    def files(self, folder: Path) -> tuple[Path, Path]:
        return find(folder, self.train), find(folder, self.test)


LETTER = DataSet("Letter", "letter/train.csv", "letter/test.csv")
MNIST = DataSet("MNIST", "mnist/train-images-idx3-ubyte.gz", "mnist/t10k-images-idx3-ubyte.gz")
FASHION = DataSet(
    "Fashion-MNIST",
    "fashion-mnist/train-images-idx3-ubyte.gz",
    "fashion-mnist/t10k-images-idx3-ubyte.gz",
)
SATIMAGE = DataSet("Satimage", "satimage/train.csv", "satimage/test.csv")
CONCRETE = "concrete/data.csv"
LASER = "santafe-laser/data.csv"
