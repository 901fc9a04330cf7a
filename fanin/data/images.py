"""Pictures and multi-band scenes, as rows × columns × bands."""

import logging
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.data.table import reading
from fanin.errors import InputError, counted
from fanin.golden.pcnn.neuron import MAX_BANDS

type ImageSource = str | os.PathLike[str] | NDArray[Any]

MAX_SAMPLES = 2**28

# GeoTIFF's pixel scale, tie points, transformation, and the three tags of its keys.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_NO_DATA_TAG = 42113


@dataclass(frozen=True, eq=False)
class Image:
    """``pixels`` are finite numbers. ``geo`` has the TIFF tags that place it on the Earth."""

    name: str
    pixels: NDArray[Any]
    geo: tuple[Any, ...] = ()
    notes: tuple[str, ...] = ()


def load_image(source: ImageSource) -> Image:
    """Read a PNG, JPEG, TIFF or ``.npy`` file, or take an array.

    Alpha is no band. A pixel that is transparent or has no value takes its band's least, and a
    grey picture that was saved in colour has one band.
    """
    blank: Any = False
    geo: tuple[Any, ...] = ()
    if not isinstance(source, str | os.PathLike):
        name, pixels = "array", np.asarray(source)
        blank = np.atleast_3d(np.ma.getmaskarray(source)) if np.ma.is_masked(source) else False
    elif not (path := Path(source)).is_file():
        raise InputError(f"{source}: {'is not a file' if path.exists() else 'no such file'}.")
    else:
        name = str(source)
        with reading(name, "an image"):
            if path.suffix.lower() == ".npy":
                pixels = np.lib.format.open_memmap(path, "r")
            elif tiff := _read_tiff(path):
                pixels, blank, geo = tiff
            else:
                pixels, blank = _read_picture(path)

    notes = []
    if pixels.ndim == 3 and len(pixels) <= MAX_BANDS < pixels.shape[2] and not geo:
        notes.append(
            f"{name}: has shape {pixels.shape}, so its first axis was taken for the bands."
        )
        pixels, blank = (np.moveaxis(x, 0, 2) for x in np.broadcast_arrays(pixels, blank))
    _check_shape(name, pixels.shape)
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"{name}: holds values of type {pixels.dtype}. Give numbers.")
    plain = np.uint8 if pixels.dtype.kind == "b" else pixels.dtype.newbyteorder("=")
    pixels = np.array(pixels, plain, ndmin=2).reshape(*pixels.shape[:2], -1)
    blank = np.broadcast_to(blank | ~np.isfinite(pixels), pixels.shape)
    if blank.all(axis=(0, 1)).any():
        raise InputError(f"{name}: has a band in which every pixel is transparent or has no value.")
    if blank.any():
        for band, gaps in zip(np.moveaxis(pixels, 2, 0), np.moveaxis(blank, 2, 0), strict=True):
            band[gaps] = band[~gaps].min()
        count = counted(int(blank.any(axis=2).sum()), "pixel")
        notes.append(f"{name}: has {count} with no value or no opacity, taken for the darkest.")
    # An array does not say which band is alpha, but one that never varies is of no use anyway.
    if pixels.shape[2] in (2, 4) and (pixels[:, :, -1] == pixels[0, 0, -1]).all():
        pixels = pixels[:, :, :-1]
    if pixels.shape[2] == 3 and (pixels == pixels[:, :, :1]).all():
        pixels = pixels[:, :, :1]
    return Image(name, pixels, geo, tuple(notes))


def _check_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3) or 0 in shape or math.prod(shape[2:]) > MAX_BANDS:
        raise InputError(
            f"{name}: has shape {shape}. An image is rows × columns, with up to {MAX_BANDS} bands."
        )
    if math.prod(shape) > MAX_SAMPLES:
        raise InputError(
            f"{name}: has {math.prod(shape):,} values, and the limit is {MAX_SAMPLES:,}. "
            "Use a part of it."
        )


def _read_picture(path: Path) -> tuple[NDArray[Any], Any]:
    import PIL.Image
    import PIL.ImageOps

    with PIL.Image.open(path) as file:
        # Pillow would keep only the top 8 bits of a colour PNG.
        if file.format == "PNG" and ";16" in str(file.tile[0].args) and len(file.getbands()) > 1:
            import imagecodecs

            pixels = imagecodecs.png_decode(path.read_bytes())
            return _without_alpha(pixels) if pixels.shape[2] % 2 == 0 else (pixels, False)
        picture = PIL.ImageOps.exif_transpose(file)
    if picture.mode.startswith("I"):
        pixels = np.asarray(picture)
        return pixels, pixels[:, :, None] == picture.info.get("transparency", np.nan)
    if picture.has_transparency_data:
        return _without_alpha(np.asarray(picture.convert("RGBA")))
    grey = len(picture.getbands()) == 1 and picture.mode != "P"
    return np.asarray(picture if grey else picture.convert("RGB")), False


def _without_alpha(pixels: NDArray[Any]) -> tuple[NDArray[Any], Any]:
    return pixels[:, :, :-1], pixels[:, :, -1:] == 0


def _read_tiff(path: Path) -> tuple[NDArray[Any], Any, tuple[Any, ...]] | None:
    """None for another format, or for a TIFF of inks or chroma, which Pillow turns into RGB."""
    import tifffile

    with path.open("rb") as raw:
        if raw.read(2) not in (b"II", b"MM"):
            return None
    # It complains of no-data values that it cannot parse, which are parsed here instead.
    logging.getLogger("tifffile").setLevel(logging.ERROR)
    with tifffile.TiffFile(path) as file:
        series = file.series(squeeze=False)[0]
        page, axes = series.keyframe, series.axes
        if page.photometric in (tifffile.PHOTOMETRIC.SEPARATED, tifffile.PHOTOMETRIC.YCBCR):
            return None
        sizes = dict(zip(axes, series.shape, strict=True))
        shape = sizes["Y"], sizes["X"], series.size // (sizes["Y"] * sizes["X"])
        _check_shape(str(path), shape)
        whole = series.asarray().reshape(series.shape)
        pixels = np.moveaxis(whole, (axes.index("Y"), axes.index("X")), (0, 1)).reshape(shape)
        tags = [page.tags[code] for code in _GEO_TAGS if code in page.tags]
        geo = tuple((tag.code, tag.dtype, tag.count, tag.value, True) for tag in tags)
        blank: Any = False
        if page.extrasamples and page.extrasamples[-1] != tifffile.EXTRASAMPLE.UNSPECIFIED:
            pixels, blank = _without_alpha(pixels)
        if _NO_DATA_TAG in page.tags:
            # The tag is text, and often has too few digits for a float32.
            no_data = np.float64(page.tags[_NO_DATA_TAG].value)
            near = 1e-5 * (pixels.dtype.kind == "f")
            blank = blank | np.isclose(pixels, no_data, rtol=near, atol=0)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            pixels = page.colormap.T[pixels[:, :, 0].astype(np.intp)]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
    return pixels, blank, geo
