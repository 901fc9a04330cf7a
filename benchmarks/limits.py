"""Time and memory at a usual size and at ten times that, and how soon too much is refused."""

import shlex
from collections.abc import Iterator

import numpy as np
from PIL import Image

from benchmarks.measure import Workspace
from benchmarks.times import picture, table


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    def training(rows: int, features: int, classes: int) -> str:
        table(rows, features, classes).to_csv(workspace.folder / "rows.csv", index=False)
        return "train rows.csv --board ulx3s-25f -o m.fanin"

    def zeros(rows: int, columns: int, labels: int = 2) -> str:
        lines = (f"{'0,' * columns}c{row % labels}\n" for row in range(rows))
        (workspace.folder / "rows.csv").write_text("".join(lines))
        return "train rows.csv -o m.fanin"

    def segmenting(image: Image.Image) -> str:
        image.save(workspace.folder / "image.png")
        return "segment image.png -o segments.png"

    def wisard(nodes: int, bits: int) -> str:
        sizes = f"--nodes {nodes} --tuple-size {bits} --address-bits {bits} --counter-bits 1"
        return f"train digits --kind wisard --code uniform --family ecp5 {sizes} -o m.fanin"

    def cell(size: str, words: str, status: int = 0) -> str:
        with workspace.cache() as env:
            cost = workspace.timed(["-m", "fanin", *shlex.split(words)], env, status=status)
        return f"{size}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB"

    def row(what: str, usual: str, tenfold: str, past: str) -> dict[str, str]:
        return {"Of": what, "Usual": usual, "Ten times": tenfold, "Refused": past}

    yield row(
        "Rows",
        cell("50,000", training(50_000, 16, 4)),
        cell("500,000", training(500_000, 16, 4)),
        cell("6,000,000", zeros(6_000_000, 16), 2),
    )
    yield row(
        "Features",
        cell("200", training(3000, 200, 4)),
        cell("2,000", training(3000, 2000, 4)),
        cell("70,000", zeros(100, 70_000), 2),
    )
    yield row(
        "Classes",
        cell("10", training(10_000, 16, 10)),
        cell("100", training(10_000, 16, 100)),
        cell("300", zeros(10_000, 16, 300), 2),
    )
    yield row(
        "Nodes",
        cell("16", wisard(16, 8)),
        cell("160", wisard(160, 8)),
        cell("5,000", wisard(5000, 8), 2),
    )
    yield row(
        "Table bits",
        cell("0.2 million", wisard(20, 10)),
        cell("2 million", wisard(25, 13)),
        cell("3 billion", wisard(20, 24), 1),
    )
    yield row(
        "Pixels",
        cell("1,000²", segmenting(picture(1000))),
        cell("3,162²", segmenting(picture(3162))),
        cell("17,000²", segmenting(Image.fromarray(np.zeros((17_000, 17_000), np.uint8))), 2),
    )
