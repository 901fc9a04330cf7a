"""A plain Verilog bench, with beats to send and the integer design's replies to them."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from fanin.errors import InputError
from fanin.flow.export import MARK
from fanin.flow.folder import companions
from fanin.flow.ip.core import NamedCore
from fanin.hdl.beats import Beats, Stream
from fanin.hdl.design import OUTPUT, Design

_SAMPLES = 128
#: Of larger frames, only the start of one is sent.
_WHOLE_FRAME = 4096
#: The replies to even that much are worked out for the whole frame.
_LARGEST_FRAME = 2**20


def files(core: NamedCore) -> dict[str, str]:
    design, names = core.design, companions(core.name)
    parts = list(_stimuli(design, core.beats("input")))
    sent = np.concatenate(parts)
    replies = design.run(design.initial_state(), sent)[1][OUTPUT]
    if not len(replies):
        raise InputError(f"No reply comes within the first {len(sent):,} beats of a frame.")
    counts = {"inputs": len(sent), "outputs": len(replies), "steady": len(parts[0]) // 2}
    return {
        names["bench"]: core.render("bench.v", **counts),
        names["inputs"]: _hex(sent, design.ports.input),
        names["outputs"]: _hex(replies, design.ports.output),
    }


def _stimuli(design: Design, sample_beats: int) -> Iterator[Beats]:
    """Random samples first, on which the latency can be seen."""
    rng, pixels = np.random.default_rng(0), math.prod(design.frame or ())
    design.check_simulable()
    if pixels > _LARGEST_FRAME:
        raise InputError(f"It takes frames of up to {_LARGEST_FRAME:,} pixels, not {pixels:,}.")
    first = design.encode(design.random_values(rng, _SAMPLES)).beats
    if pixels > _WHOLE_FRAME:
        yield first[: design.lead + _WHOLE_FRAME // 2 * sample_beats]
        return
    yield first
    if not design.frame:
        for _, rows in itertools.islice(design.corners(rng), 2):
            yield design.encode(rng.permutation(rows)[: _SAMPLES // 2]).beats
        yield from itertools.islice(design.faults(rng), 1)
    yield design.random_stimulus(rng, _SAMPLES).beats


def _hex(beats: Beats, port: Stream) -> str:
    """A 1 stands above each beat, by which a simulator of two states can tell that it was read."""
    top = 1 << port.beat_bits
    layout = ", ".join(f"t{name}" for name in reversed(port.signals))
    words = (f"{top | int.from_bytes(beat.tobytes(), 'little'):x}\n" for beat in beats)
    return f"// {MARK}. A beat a line: {{1'b1, {layout}}}\n{''.join(words)}"
