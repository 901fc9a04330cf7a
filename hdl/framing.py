"""AXI4-Stream video in: ``tuser`` marks a frame's first pixel, and ``tlast`` a line's last.

Whatever arrives is made into whole frames of one size, so that a fault costs one frame at most:

- Beats outside a frame are dropped, until the next ``tuser``.
- A line that ends early is filled with zeros. One that does not end is cut, up to its ``tlast``.
- A ``tuser`` within a frame fills the rest of that frame with zeros, and starts the next.
"""

from typing import Any

import numpy as np
from amaranth.hdl import Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from fanin.golden.arrays import Integers

#: Where a pixel is. All zeros is a bubble, which is no pixel and has no neighbours.
PLACE = data.StructLayout({"real": 1, "more_columns": 1, "more_rows": 1})


def reframe(
    pixels: Integers, starts: NDArray[Any], ends: NDArray[Any], height: int, width: int
) -> tuple[Integers, int, int]:
    """What :class:`Framer` makes of beats: frames × rows × columns × bands.

    If the last frame is unfinished, the rest of it is zero. Also returns how many of its pixels
    are known, and the beat at which it starts; or else 0, and the number of beats.
    """
    bounds = [*np.flatnonzero(starts).tolist(), len(pixels)]
    frames = np.zeros((len(bounds) - 1, height, width, pixels.shape[1]), np.int64)
    line_ends = np.append(np.flatnonzero(ends) + 1, len(pixels) + 1)
    for frame, start, stop in zip(frames, bounds, bounds[1:], strict=False):
        first, known = start, 0
        for line, end in zip(
            frame, line_ends[line_ends.searchsorted(start, "right") :], strict=False
        ):
            length = min(end, stop, first + width) - first
            line[:length] = pixels[first : first + length]
            known += width if end <= stop else length
            if end >= stop:
                break
            first = end
        if stop == len(pixels) and known < height * width:
            return frames, int(known), start
    return frames, 0, len(pixels)


class Raster:
    """The place of a pixel in its frame, which moves on when ``step`` is high."""

    def __init__(self, m: Module, height: int, width: int, step: Any) -> None:
        self.last_column = self._count(m, width, step)
        self.last_row = self._count(m, height, step & self.last_column)

    @staticmethod
    def _count(m: Module, size: int, step: Any) -> Signal:
        left, last = Signal(range(max(size, 2)), init=size - 1), Signal(init=size == 1)
        with m.If(step):
            m.d.sync += [
                left.eq(Mux(last, size - 1, left - 1)),
                last.eq(Mux(last, size == 1, left == 1)),
            ]
        return last

    def place(self) -> Any:
        return 1 | ~self.last_column << 1 | ~self.last_row << 2


class Framer(wiring.Component):
    """Whole frames from a video stream, whose payload is a pixel, ``tuser`` and ``tlast``.

    In a cycle with ``go``, it may put out a pixel, which shows in the next with ``tick``. Between
    frames it puts out bubbles, so that whatever follows can drain. ``ending`` is high in the cycle
    that puts out a frame's last pixel. The latency is 2 cycles.
    """

    i: Any
    go: Any
    tick: Any
    pixel: Any
    place: Any
    ending: Any

    latency = 2

    def __init__(self, *, height: int, width: int, pixel_bits: int) -> None:
        self._size = height, width
        super().__init__(
            {
                "i": In(stream.Signature(unsigned(pixel_bits + 2))),
                "go": In(1),
                "tick": Out(1),
                "pixel": Out(pixel_bits),
                "place": Out(PLACE),
                "ending": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # A spare register catches the beat in flight, so that `ready` comes from a flip-flop.
        head, spare = (Signal.like(self.i.payload, reset_less=True) for _ in range(2))
        have, spared, take, emit = (
            Signal(name=name) for name in ("have", "spared", "take", "emit")
        )
        m.d.comb += self.i.ready.eq(~spared)
        with m.If(~spared):
            m.d.sync += spare.eq(self.i.payload)
        with m.If(take | ~have):
            m.d.sync += [
                head.eq(Mux(spared, spare, self.i.payload)),
                have.eq(spared | self.i.valid),
                spared.eq(0),
            ]
        with m.Elif(self.i.valid):
            m.d.sync += spared.eq(1)

        pixel, starts, ends = head[:-2], head[-2], head[-1]
        inside, filling, cutting = (
            Signal(name=name) for name in ("in_frame", "filling", "cutting")
        )
        fill = inside & (filling | have & starts)
        raster = Raster(m, *self._size, emit)
        m.d.comb += [
            take.eq(self.go & have & ~fill),
            emit.eq(self.go & (fill | have & Mux(inside, ~cutting, starts))),
            self.ending.eq(emit & raster.last_column & raster.last_row),
        ]
        with m.If(emit):
            m.d.sync += [
                inside.eq(~self.ending),
                filling.eq(~raster.last_column & (fill | ends)),
                cutting.eq(raster.last_column & ~fill & ~ends),
            ]
        with m.Elif(take & ends):
            m.d.sync += cutting.eq(0)
        m.d.sync += [
            self.tick.eq(emit | self.go & ~inside),
            self.pixel.eq(Mux(fill, 0, pixel)),
            self.place.eq(Mux(emit, raster.place(), 0)),
        ]
        return m
