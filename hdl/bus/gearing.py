"""The two ends of a bus: beats into a sample, and a reply into beats.

Each is here twice, in NumPy and as logic. ``wide`` is a port of the core, and ``bus`` the port that
stands for it. A sample goes lowest byte first, and is padded with zeros to whole beats.
"""

from typing import Any

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import ArrayLike, NDArray

from fanin.hdl.beats import Beats, Stream


def beat_count(wide: Stream, bus: Stream) -> int:
    return -(-wide.data_bits // bus.data_bits)


def marked(port: Stream, tdata: NDArray[np.uint8], user: ArrayLike, last: ArrayLike) -> Beats:
    """Beats of ``port`` from rows of bytes, with those of the side bands that it has."""
    size = port.data_bits // 8
    side = np.zeros((len(tdata), 1), "<i8")
    side[:, 0] = np.asarray(user, np.int64) | np.asarray(last, np.int64) << port.user_bits
    return np.hstack([tdata[:, :size], side.view(np.uint8)[:, : port.beat_bytes - size]])


def side_bands(port: Stream, beats: Beats) -> tuple[NDArray[Any], NDArray[Any]]:
    """``tuser`` and ``tlast``, which are 0 where ``port`` has none."""
    found, absent = port.unpack_side_band(beats), np.zeros(len(beats), np.int64)
    return found.get("tuser", absent), found.get("tlast", absent)


def split(wide: Stream, bus: Stream, beats: Beats) -> Beats:
    """What :class:`Splitter` makes of ``beats``."""
    count, size = beat_count(wide, bus), wide.data_bits // 8
    padded = np.zeros((len(beats), count * bus.data_bits // 8), np.uint8)
    padded[:, :size] = beats[:, :size]
    user, last = np.zeros((2, len(beats), count), np.int64)
    user[:, 0], last[:, -1] = side_bands(wide, beats)
    return marked(bus, padded.reshape(-1, bus.data_bits // 8), user.ravel(), last.ravel())


def gather(wide: Stream, bus: Stream, beats: Beats, *, video: bool) -> tuple[Beats, Beats]:
    """What :class:`Gatherer` makes of ``beats``, and those left over in an unfinished sample."""
    count, size = beat_count(wide, bus), bus.data_bits // 8
    user, last = side_bands(bus, beats)
    index = np.arange(len(beats))
    aligned = (np.roll(last, 1) == 1) | (video & (user != 0))
    place = (index - np.maximum.accumulate(index * aligned)) % count
    starts, ends = np.flatnonzero(place == 0), np.flatnonzero((place == count - 1) | (last == 1))
    sample = np.cumsum(place == 0) - 1
    words = np.zeros((len(starts), count, size), np.uint8)
    words[sample, place] = beats[:, :size]
    first_user = user[starts[sample[ends]]] * (video | (place[ends] == count - 1))
    whole = marked(wide, words[sample[ends]].reshape(-1, count * size), first_user, last[ends])
    unfinished = len(beats) and len(beats) - 1 not in ends[-1:]
    return whole, beats[starts[-1] if unfinished else len(beats) :]


def layout(port: Stream) -> Any:
    """A beat of ``port``, with a ``tlast`` in any case."""
    return data.StructLayout({"data": port.data_bits, "user": port.user_bits, "last": 1})


class _Gear(wiring.Component):
    i: Any
    o: Any

    def __init__(self, sink: Stream, source: Stream) -> None:
        super().__init__(
            {"i": In(stream.Signature(layout(sink))), "o": Out(stream.Signature(layout(source)))}
        )


class Gatherer(_Gear):
    """Samples from beats, at one beat a clock. ``tuser`` is that of a sample's first beat.

    A ``tlast`` that comes early ends the sample, which is filled with zeros and takes one more
    cycle. Its command becomes 0, so that it changes no table. In ``video``, it keeps its ``tuser``,
    and a beat with ``tuser`` always starts a sample.

    The last beat is not stored, but moves in the cycle in which the sample does. So a reset finds
    no command here that was taken whole and has not reached the core.
    """

    def __init__(self, *, wide: Stream, bus: Stream, video: bool) -> None:
        self._count, self._video = beat_count(wide, bus), video
        super().__init__(bus, wide)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        beat, sample, count = self.i.payload, self.o.payload, self._count
        if count == 1:
            m.d.comb += [
                *(sample[name].eq(beat[name]) for name in ("data", "user", "last")),
                self.o.valid.eq(self.i.valid),
                self.i.ready.eq(self.o.ready),
            ]
            return m

        width = len(beat.data)
        stored, user = Signal((count - 1) * width, reset_less=True), Signal.like(beat.user)
        place = Signal(range(count))
        at_end, short, take, starts, ends = (
            Signal(name=name) for name in ("at_end", "cut_short", "take", "starts", "ends")
        )
        restarts = beat.user.any() if self._video else Const(0)
        m.d.comb += [
            self.i.ready.eq(~short & (~at_end | self.o.ready)),
            take.eq(self.i.valid & self.i.ready),
            starts.eq(take & ((place == 0) | restarts)),
            ends.eq(self.i.valid & at_end & ~restarts),
            self.o.valid.eq(short | ends),
            sample.data.eq(Cat(stored, Mux(short, 0, beat.data))),
            sample.user.eq(user if self._video else Mux(short, 0, user)),
            sample.last.eq(short | beat.last),
        ]
        for index in range(count - 1):
            word = stored.word_select(index, width)
            if index:
                held = Mux(take & (place == index), beat.data, word)
                m.d.sync += word.eq(Mux(starts, 0, held))
            else:
                m.d.sync += word.eq(Mux(starts, beat.data, word))
        with m.If(starts):
            m.d.sync += user.eq(beat.user)
        with m.If(take & (ends | beat.last)):
            m.d.sync += [place.eq(0), at_end.eq(0), short.eq(~ends)]
        with m.Elif(starts):
            m.d.sync += [place.eq(1), at_end.eq(count == 2)]
        with m.Elif(take):
            m.d.sync += [place.eq(place + 1), at_end.eq(place == count - 2)]
        with m.Elif(self.o.ready):
            m.d.sync += short.eq(0)
        return m


class Splitter(_Gear):
    """Beats from replies, at one a clock: ``tuser`` goes with the first, ``tlast`` with the last.

    A reply is taken whole, so that a core whose replies come no faster than they leave never
    stalls. Latency is 1 cycle.
    """

    latency = 1

    def __init__(self, *, wide: Stream, bus: Stream) -> None:
        self._count = beat_count(wide, bus)
        super().__init__(wide, bus)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        reply, beat = self.i.payload, self.o.payload
        rest = Signal(len(reply.data), reset_less=True)
        user, last = Signal.like(reply.user), Signal()
        left = Signal(range(max(self._count, 2)))
        more = Signal()
        m.d.comb += [
            self.i.ready.eq(~self.o.valid | self.o.ready & ~more),
            beat.data.eq(rest),
            beat.user.eq(user),
            beat.last.eq(last & ~more),
        ]
        with m.If(self.i.ready):
            m.d.sync += self.o.valid.eq(self.i.valid)
            with m.If(self.i.valid):
                m.d.sync += [rest.eq(reply.data), user.eq(reply.user), last.eq(reply.last)]
                m.d.sync += [left.eq(self._count - 1), more.eq(self._count > 1)]
        if self._count > 1:
            with m.If(self.o.ready & more):
                m.d.sync += [rest.eq(rest[len(beat.data) :]), user.eq(0)]
                m.d.sync += [left.eq(left - 1), more.eq(left != 1)]
        return m
