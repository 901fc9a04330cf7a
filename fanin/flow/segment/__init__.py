"""Segmenting an image with pulse-coupled neurons."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin import progress
from fanin.data.images import ImageSource, load_image
from fanin.data.whole import whole_number
from fanin.errors import InputError, choose
from fanin.files import PathLike, check_writable, write_file
from fanin.flow.segment import pictures
from fanin.flow.segment.result import Segmentation
from fanin.golden import pcnn
from fanin.golden.pcnn.dynamics import word_type

_MOST_FEEDBACK = 16
_ROWS_AT_ONCE = 256


def segment(
    image: ImageSource,
    output: PathLike | None = None,
    *,
    on: str = "golden",
    neuron: str = "tarr",
    steps: int = 16,
    levels: int | None = None,
    feedback: int = 0,
    first_pulse: PathLike | None = None,
    pulses: PathLike | None = None,
    edges: PathLike | None = None,
    picture: PathLike | None = None,
    animation: PathLike | None = None,
    **parameters: Any,
) -> Segmentation:
    """Find the regions of ``image`` whose neurons pulse together, and write the files named.

    ``on`` is ``golden`` for float64, or ``rtl`` for the Verilog under Verilator. ``neuron`` is a
    preset, and ``parameters`` change it. ``levels`` fixes the number of waves in each band. Each
    round of ``feedback`` runs the frame again, with its levels adapted to the last run's signature.
    """
    back_end = choose("back end", on, {"golden": _on_golden, "rtl": _on_rtl})
    steps, feedback = whole_number(steps, "--steps"), whole_number(feedback, "--feedback")
    chosen = pcnn.Neuron.preset(neuron, steps=steps, **parameters)
    if not 0 <= feedback <= _MOST_FEEDBACK:
        raise InputError(f"There are 0 to {_MOST_FEEDBACK} rounds of feedback, not {feedback}")
    if levels is not None and whole_number(levels, "--levels") < 1:
        raise InputError(f"There must be at least 1 level, not {levels}")
    given = {
        "segments": output,
        "first pulse": first_pulse,
        "pulses": pulses,
        "edges": edges,
        "picture": picture,
        "animation": animation,
    }
    wanted = {what: Path(path) for what, path in given.items() if path is not None}
    writers = {what: pictures.writer(what, path) for what, path in wanted.items()}
    if len({path.resolve() for path in wanted.values()}) < len(wanted):
        raise InputError("Two of the outputs are the same file. Give each a name of its own.")
    for path in wanted.values():
        check_writable(path, folder=False, inputs=[image])

    loaded = load_image(image)
    for note in loaded.notes:
        progress.note(note)
    codes = stretched(loaded.pixels)
    run = back_end(chosen, codes.shape, steps)
    fired = run(codes)
    for _ in range(feedback):
        codes = pcnn.equaliser(chosen, fired.first_signature).astype(np.uint8)[codes]
        fired = run(codes)
    result = Segmentation(loaded, chosen, fired, pcnn.segments(fired, levels))
    files = {wanted[what]: write(result) for what, write in writers.items()}
    for path, content in files.items():
        write_file(path, content)
    return result


def stretched(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Each band's 8-bit codes, spread over the levels at which the neurons fire."""
    codes = np.empty(pixels.shape, np.uint8)
    for band, coded in zip(np.moveaxis(pixels, 2, 0), np.moveaxis(codes, 2, 0), strict=True):
        quantiser = pcnn.stretch(band)
        for first in range(0, len(band), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            coded[rows] = quantiser.codes(band[rows]).reshape(band[rows].shape)
    return codes


_Run = Callable[[NDArray[np.uint8]], pcnn.Pulses]


def _on_golden(neuron: pcnn.Neuron, shape: tuple[int, ...], steps: int) -> _Run:
    return lambda codes: pcnn.pulse(neuron, codes, steps)


def _on_rtl(neuron: pcnn.Neuron, shape: tuple[int, ...], steps: int) -> _Run:
    from fanin.flow.verify import checked_outputs
    from fanin.hdl.pcnn.design import PcnnDesign, default_precision
    from fanin.model import Model

    height, width, bands = shape
    design = PcnnDesign(
        neuron=neuron,
        height=height,
        width=width,
        bands=bands,
        steps=steps,
        architecture="array" if neuron.fast_linking else "stream",
        precision=default_precision(bands, steps),
    )
    design.check_simulable()

    def run(codes: NDArray[np.uint8]) -> pcnn.Pulses:
        fields = checked_outputs(Model.untrained(design, "ecp5"), codes.reshape(-1, bands))
        words = fields[:, bands : 2 * bands].astype(word_type(steps))
        return pcnn.Pulses(words.reshape(shape), steps)

    return run
