"""What other tools reach, and the plot against them. docs/benchmarks.md has the sources."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from benchmarks.datasets import FASHION, LETTER, MNIST, SATIMAGE
from fanin.flow import plots


class Result(NamedTuple):
    data: str
    tool: str
    accuracy: float
    luts: int
    #: Published, with another synthesiser.
    vivado: bool = False


#: A data set, our budget, and the peer's result that it is to match.
CONTESTS = (
    (LETTER, 1150, Result(LETTER.name, "DWN", 0.940, 2311)),
    (FASHION, 800, Result(FASHION.name, "DWN", 0.862, 1606)),
    (SATIMAGE, 180, Result(SATIMAGE.name, "DWN", 0.886, 365)),
    (SATIMAGE, 700, Result(SATIMAGE.name, "TreeLUT", 0.900, 2746)),
    (MNIST, 1120, Result(MNIST.name, "DWN", 0.977, 2246, vivado=True)),
    (MNIST, 2500, Result(MNIST.name, "NeuraLUT-Assemble", 0.986, 5037, vivado=True)),
)
_OTHERS = (
    Result(SATIMAGE.name, "TreeLUT", 0.885, 560),
    Result(SATIMAGE.name, "torchlogix", 0.882, 1185),
    Result(SATIMAGE.name, "HGQ2", 0.885, 1256),
    Result(SATIMAGE.name, "conifer", 0.865, 1522),
    Result(LETTER.name, "DWN", 0.916, 1576),
    Result(LETTER.name, "TreeLUT", 0.908, 4073),
    Result(LETTER.name, "HGQ2", 0.886, 8337),
    Result(FASHION.name, "TreeLUT", 0.846, 2151),
    Result(FASHION.name, "HGQ2", 0.828, 3713),
    Result(MNIST.name, "DWN, no encoder", 0.979, 1413, vivado=True),
    Result(MNIST.name, "TreeLUT", 0.966, 4478, vivado=True),
)

# Labels that would run into a neighbour's, and the points by which each is raised.
_LEFTWARD = {(SATIMAGE.name, 365): 0, (SATIMAGE.name, 560): -10}


def plot(ours: Sequence[Result]) -> bytes:
    results = [*ours, *(peer for _, _, peer in CONTESTS), *_OTHERS]
    names = dict.fromkeys(result.data for result in results)
    with matplotlib.rc_context(plots.STYLE | {"svg.fonttype": "none"}):
        figure = Figure(figsize=(8, 5.6), layout="constrained")
        for axes, name in zip(figure.subplots(2, 2).flat, names, strict=True):
            for result in (result for result in results if result.data == name):
                colour = "#0072b2" if result.tool == "fanin" else "#6b7280"
                place = result.luts, result.accuracy
                axes.plot(*place, "o", color=colour, mfc="white" if result.vivado else colour)
                left = (name, result.luts) in _LEFTWARD
                axes.annotate(
                    result.tool,
                    place,
                    (-6 if left else 6, _LEFTWARD.get((name, result.luts), 0)),
                    textcoords="offset points",
                    ha="right" if left else "left",
                    va="center",
                    color=colour,
                )
            axes.set(title=name, xscale="log")
            low, high = axes.get_xlim()
            axes.set_xlim(low / 1.1, high * (high / low) ** 0.6)
            axes.margins(y=0.1)
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            plots.plain_log(axes.xaxis)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
            axes.grid(color="#e4e7eb")
        figure.supxlabel("LUTs on Xilinx 7. Hollow points are published, with Vivado.", size=9)
        figure.supylabel("Test accuracy", size=9)
        return plots.svg(figure)
