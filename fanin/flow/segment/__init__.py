"""Segmenting an image with pulse-coupled neurons."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fanin.data.images import ImageSource, load_image
from fanin.data.whole import whole_number
from fanin.errors import InputError
from fanin.files import PathLike, check_writable, write_file
from fanin.flow.inputs import ModelSource, back_end, noted, open_model
from fanin.flow.segment import pictures
from fanin.flow.segment.result import Segmentation
from fanin.golden import pcnn
from fanin.golden.pcnn.dynamics import word_type
from fanin.model import Model

if TYPE_CHECKING:
    from fanin.flow.connection import Connection
    from fanin.hdl.pcnn.design import PcnnDesign

_MOST_FEEDBACK = 16
_ROWS_AT_ONCE = 256


def segment(
    image: ImageSource,
    output: PathLike | None = None,
    *,
    on: str = "golden",
    port: PathLike | Connection | None = None,
    model: ModelSource | None = None,
    neuron: str | None = None,
    steps: int | None = None,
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

    ``on`` is ``golden`` for float64, ``rtl`` for the Verilog under Verilator, or ``board`` for the
    one at ``port``. ``neuron`` is a preset, by default ``tarr`` for 16 ``steps``, which
    ``parameters`` change; or else a ``model`` gives all three. ``levels`` fixes the number of waves
    in each band. Each round of ``feedback`` runs the frame again, with its levels adapted to the
    last run's signature.
    """
    on = back_end(on, ("golden", "rtl", "board"), port)
    feedback = whole_number(feedback, "--feedback")
    if model is None:
        design, steps = None, whole_number(16 if steps is None else steps, "--steps")
        chosen = pcnn.Neuron.preset("tarr" if neuron is None else neuron, steps=steps, **parameters)
    elif neuron is None and steps is None and not parameters:
        design = _design_in(open_model(model))
        chosen, steps = design.neuron, design.steps
    else:
        raise InputError("--model gives the neuron and its steps, so leave out their options")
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

    loaded = noted(load_image(image))
    codes = stretched(loaded.pixels)
    if design and codes.shape != (made := (*design.frame, design.bands)):
        found, wanted_size = ("{1}×{0} in {2}".format(*shape) for shape in (codes.shape, made))
        raise InputError(f"{loaded.name}: is {found} bands, and the model's are {wanted_size}.")
    running: contextlib.AbstractContextManager[_Run]
    if on == "golden":
        running = contextlib.nullcontext(lambda codes: pcnn.pulse(chosen, codes, steps))
    else:
        running = _in_hardware(design or _design_for(chosen, codes.shape, steps), port)
    with running as run:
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


def _design_in(model: Model) -> PcnnDesign:
    from fanin.hdl.pcnn.design import PcnnDesign

    design = model.design
    if not isinstance(design, PcnnDesign):
        raise InputError(f"Segmenting needs a model of kind 'pcnn', not {design.kind!r}")
    if design.pixel_bits != 8:
        raise InputError(f"Segmenting needs a model of --pixel-bits 8, not {design.pixel_bits}")
    return design


def _design_for(neuron: pcnn.Neuron, shape: tuple[int, ...], steps: int) -> PcnnDesign:
    from fanin.hdl.pcnn.design import PcnnDesign, default_precision

    height, width, bands = shape
    return PcnnDesign(
        neuron=neuron,
        height=height,
        width=width,
        bands=bands,
        steps=steps,
        architecture="array" if neuron.fast_linking else "stream",
        precision=default_precision(bands, steps),
    )


@contextlib.contextmanager
def _in_hardware(design: PcnnDesign, port: PathLike | Connection | None) -> Iterator[_Run]:
    """On the board at ``port``, or with none under Verilator."""
    model, bands = Model.untrained(design, "ecp5"), design.bands
    outputs: Callable[[NDArray[Any]], NDArray[np.float64]]

    def run(codes: NDArray[np.uint8]) -> pcnn.Pulses:
        words = outputs(codes.reshape(-1, bands))[:, bands : 2 * bands]
        return pcnn.Pulses(words.astype(word_type(design.steps)).reshape(codes.shape), design.steps)

    if port is None:
        from fanin.flow.verify import checked_outputs

        outputs = functools.partial(checked_outputs, model)
        yield run
    else:
        from fanin.flow.connection import reach

        with reach(model, port) as board:
            outputs = board.outputs
            yield run
