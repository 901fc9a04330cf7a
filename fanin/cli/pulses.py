"""``fanin segment`` and ``fanin new pcnn``, which share the options of a neuron."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fanin
from fanin.cli import new
from fanin.cli.options import Family, Json, Output, Port, given
from fanin.cli.reply import command
from fanin.errors import InputError

app = typer.Typer()

Steps = Annotated[int | None, Option(metavar="N", help="Steps in a frame. [default: 16]")]
Preset = Annotated[str | None, Option(metavar="tarr|eckhorn|icm|scm", help="[default: tarr]")]
Kernel = Annotated[str | None, Option(metavar="W,W,…", help="9 or 25 linking weights, row by row.")]
FastLinking = Annotated[bool, Option("--fast-linking", help="Let pulses spread within a step.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change the neuron, as in linking-strength=0.125."),
]


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


@app.command(epilog="Example: fanin segment scene.tif -o segments.png --picture overview.png")
def segment(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A PNG, JPEG, TIFF or npy file.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The segments: painted as png, or numbered as npy or tif.",
        ),
    ],
    on: Annotated[str, Option(metavar="golden|rtl|board", help="What computes them.")] = "golden",
    port: Port = None,
    model: Annotated[
        Path | None, Option(metavar="MODEL", help="A pcnn whose neuron, steps and core to use.")
    ] = None,
    first_pulse: Annotated[Path | None, _file("The step of each first pulse: npy or tif.")] = None,
    pulses: Annotated[Path | None, _file("The pulses of every step: npy.")] = None,
    edges: Annotated[Path | None, _file("The segments' edges: png, npy or tif.")] = None,
    picture: Annotated[
        Path | None, _file("Input, segments and signature: png, svg or pdf.")
    ] = None,
    animation: Annotated[Path | None, _file("The pulses, step by step: gif, png or webp.")] = None,
    levels: Annotated[
        int | None, Option(metavar="N", help="Waves in each band. [default: as the pulses fall]")
    ] = None,
    feedback: Annotated[
        int | None, Option(metavar="N", help="Run it N more times, adapting to the signature.")
    ] = None,
    steps: Steps = None,
    neuron: Preset = None,
    kernel: Kernel = None,
    fast_linking: FastLinking = False,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Segment an image with pulse-coupled neurons."""
    options = given(**locals())
    with command(options.pop("as_json")) as reply:
        result = fanin.segment(**_with_settings(options))
        height, width, bands = result.image.pixels.shape
        facts = {"height": height, "width": width, "bands": bands, "segments": result.count}
        reply.give(
            facts | {"signature": result.signature, "neuron": result.neuron, "output": output},
            [
                ("Image", f"{width:,}×{height:,}" + f" in {bands} bands" * (bands > 1)),
                ("Signature", " ".join(map(str, result.signature))),
                ("Segments", f"{result.count:,} in {output}"),
            ],
        )


@new.app.command(epilog="Example: fanin new pcnn --width 512 --height 512 --steps 16 -o seg.fanin")
def pcnn(
    width: Annotated[int, Option(metavar="N", help="Pixels in a line.")],
    height: Annotated[int, Option(metavar="N", help="Lines in a frame.")],
    output: Output,
    steps: Steps = None,
    architecture: Annotated[
        str | None, Option(metavar="stream|array", help="[default: stream]")
    ] = None,
    bands: Annotated[int | None, Option(metavar="N", help="[default: 1]")] = None,
    pixel_bits: Annotated[
        int | None, Option(metavar="N", help="Of each band. [default: 8]")
    ] = None,
    precision: Annotated[
        int | None,
        Option(metavar="BITS", help="Sets the word lengths. [default: 10 or more]"),
    ] = None,
    neuron: Preset = None,
    kernel: Kernel = None,
    fast_linking: FastLinking = False,
    settings: Settings = None,
    family: Family = None,
    as_json: Json = False,
) -> None:
    """Pulse-coupled neurons behind a video stream."""
    new.make("pcnn", _with_settings, **locals())


def _with_settings(options: dict[str, Any]) -> dict[str, Any]:
    changes = {}
    for setting in options.get("settings", ()):
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}")
        changes[name.strip().replace("-", "_")] = value
    from fanin.golden.pcnn.neuron import NUMBERS

    if unknown := changes.keys() - NUMBERS:
        names = ", ".join(name.replace("_", "-") for name in NUMBERS)
        raise InputError(f"--set cannot change {min(unknown)!r}. Choose from {names}.")
    return {name: value for name, value in options.items() if name != "settings"} | changes
