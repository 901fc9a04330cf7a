"""What the plots of every page share."""

import base64
import io
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

#: For ``matplotlib.rc_context``. The salt makes the same plot the same bytes.
STYLE: Any = {
    "svg.hashsalt": "fanin",
    "font.size": 9,
    "axes.titlesize": 10,
    "legend.frameon": False,
}


class Plot(NamedTuple):
    """``source`` is a data URL."""

    title: str
    caption: str
    source: str


def svg(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()


def url(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg(figure)).decode()


def plain_log(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
