"""A segmentation as files: arrays, images, a figure and an animation."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.flow.segment.result import Segmentation

_ARRAYS = (".npy", ".tif", ".tiff")
_SUFFIXES = {
    "segments": (".png", *_ARRAYS),
    "first pulse": _ARRAYS,
    "pulses": (".npy",),
    "edges": (".png", *_ARRAYS),
    "picture": (".png", ".svg", ".pdf"),
    "animation": (".gif", ".png", ".webp"),
}
#: A figure or an animation shows an image at between these sizes.
_SMALLEST, _LARGEST = 256, 1024
_FRAME_MILLISECONDS = 250


def writer(what: str, path: Path) -> Callable[[Segmentation], bytes]:
    """What makes the file for this output, in the format that its name asks for."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES[what]:
        raise InputError(
            f"The {what} can be written as {', '.join(_SUFFIXES[what])}, unlike {path}"
        )

    def write(result: Segmentation) -> bytes:
        file = io.BytesIO()
        if what == "picture":
            _figure(result).savefig(file, format=suffix[1:], dpi=110)
        elif what == "animation":
            first, *rest = _frames(result)
            first.save(
                file,
                suffix[1:],
                save_all=True,
                append_images=rest,
                duration=_FRAME_MILLISECONDS,
                loop=0,
            )
        elif suffix == ".png":
            shown = painted(result) if what == "segments" else 255 * result.edges.astype(np.uint8)
            PIL.Image.fromarray(shown).save(file, "png", compress_level=3)
        else:
            _save_array(file, getattr(result, what.replace(" ", "_")), suffix, result)
        return file.getvalue()

    return write


def _save_array(file: io.BytesIO, values: NDArray[Any], suffix: str, result: Segmentation) -> None:
    if suffix == ".npy":
        np.save(file, values)
        return
    import tifffile

    compact = values.astype(np.min_scalar_type(int(values.max())))
    bands = "contig" if values.ndim == 3 else None
    tifffile.imwrite(
        file,
        compact,
        photometric="minisblack",
        planarconfig=bands,
        compression="zlib",
        extratags=result.image.geo,
    )


def visible(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Grey or colour bytes. Any other image is stretched, and shown by its first three bands."""
    if pixels.dtype == np.uint8 and pixels.shape[2] in (1, 3):
        return pixels
    bands = []
    for band in np.moveaxis(
        pixels[:, :, [0] if pixels.shape[2] == 1 else [0, 1, 2 % pixels.shape[2]]], 2, 0
    ):
        low, high = np.quantile(band[:: len(band) // 512 + 1].astype(np.float64), [0.01, 0.99])
        low, high = (low, high) if low < high else (float(band.min()), float(band.max()))
        shares = (band.astype(np.float32) - np.float32(low)) / np.float32(high - low or 1)
        bands.append((255 * shares.clip(0, 1)).round().astype(np.uint8))
    return np.stack(bands, axis=2)


def painted(result: Segmentation) -> NDArray[np.uint8]:
    """Each segment in its mean colour."""
    labels, shown = result.segments.ravel(), visible(result.image.pixels)
    sums = [np.bincount(labels, band.ravel()) for band in np.moveaxis(shown, 2, 0)]
    colours = (np.array(sums) / np.bincount(labels)).T.round().astype(np.uint8)
    painting: NDArray[np.uint8] = (colours[:, 0] if len(sums) == 1 else colours)[result.segments]
    return painting


def _fitted(pixels: NDArray[Any]) -> NDArray[Any]:
    """Every few pixels of a large image, or each of a small one several times."""
    side = max(pixels.shape[:2])
    skip, repeat = -(-side // _LARGEST), max(_SMALLEST // side, 1)
    return pixels[::skip, ::skip].repeat(repeat, axis=0).repeat(repeat, axis=1)


def _frames(result: Segmentation) -> list[PIL.Image.Image]:
    """The image dimmed, with first pulses in yellow and later ones in red."""
    ground = _fitted(visible(result.image.pixels)).mean(axis=2, keepdims=True) * 0.45
    first, frames = _fitted(result.run.first), []
    for step in range(1, result.run.steps + 1):
        frame = np.where(
            _fitted(result.run.at(step)).any(axis=2, keepdims=True), (190, 60, 40), ground
        )
        frame[(first == step).any(axis=2)] = 255, 230, 90
        frames.append(PIL.Image.fromarray(frame.astype(np.uint8)))
    return frames


def _figure(result: Segmentation) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure((12, 4), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    count = counted(result.count, "segment")
    for axes, pixels, title in (
        (left, visible(result.image.pixels), "Input"),
        (middle, painted(result), count),
    ):
        axes.imshow(_fitted(pixels), cmap="gray", vmin=0, vmax=255)
        axes.set(title=title, xticks=[], yticks=[])
    steps = np.arange(1, result.run.steps + 1)
    right.bar(steps, result.signature, color="#be3c28", label="all pulses")
    right.bar(steps, result.run.first_signature[1:], color="#f0c419", label="first pulses")
    right.set(title="Time signature", xlabel="step", ylabel="neurons")
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.legend(frameon=False, ncols=2, loc="upper left")
    right.margins(y=0.15)
    return figure
