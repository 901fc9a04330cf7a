"""Line buffers, and the window of neighbours that they give each pixel of a stream."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.framing import PLACE
from fanin.hdl.memories import simple_memory

#: A delay up to this long is made of registers.
MOST_REGISTERS = 3


def delay_line(m: Module, value: Value, length: int, tick: Any) -> Signal:
    """``value`` as it was ``length`` ticks ago, and 0 until that many have followed a reset."""
    delayed = Signal(len(value))
    if length <= MOST_REGISTERS:
        chain = [*(Signal.like(delayed) for _ in range(length - 1)), delayed]
        with m.If(tick):
            m.d.sync += Cat(*chain).eq(Cat(value, *chain[:-1]))
        return delayed
    # The RAM's own output is slow, so a register follows it at once.
    write, read = simple_memory(m, len(value), length - 1)
    behind, ahead = Signal(range(length - 1)), Signal(range(length - 1), init=1)
    wraps, filled = Signal(), Signal()
    m.d.comb += [
        write.addr.eq(behind),
        write.data.eq(value),
        write.en.eq(tick),
        read.addr.eq(ahead),
        read.en.eq(tick),
    ]
    with m.If(tick):
        m.d.sync += [
            behind.eq(ahead),
            ahead.eq(Mux(wraps, 0, ahead + 1)),
            wraps.eq(ahead == length - 3),
            filled.eq(filled | (ahead == 0)),
            delayed.eq(Mux(filled, read.data, 0)),
        ]
    return delayed


class Window(wiring.Component):
    """Each pixel's ``item``, with the ``shared`` bits of all the pixels within ``radius`` of it.

    Pixels come in raster order, one at each ``tick``, with any number of bubbles between frames.
    ``around[row][column]`` is 0 for a neighbour outside the frame. A pixel comes out
    ``radius × (width + 1)`` ticks and one cycle after it went in.
    """

    tick: Any
    place: Any
    item: Any
    shared: Any
    o_tick: Any
    o_place: Any
    o_item: Any

    def __init__(self, *, width: int, radius: int, item_bits: int, shared_bits: int) -> None:
        self._width, self._radius = width, radius
        super().__init__(
            {
                "tick": In(1),
                "place": In(PLACE),
                "item": In(item_bits),
                "shared": In(shared_bits),
                "o_tick": Out(1),
                "o_place": Out(PLACE),
                "o_item": Out(item_bits),
            }
        )
        side = range(2 * radius + 1)
        self.around = [
            [Signal(shared_bits, name=f"around{r}{c}", reset_less=True) for c in side] for r in side
        ]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        place, item, column = self._widen(
            m, self.place, self.item, self.shared, "more_rows", self._width
        )
        place, item, columns = self._widen(m, place, item, Cat(*column), "more_columns", 1)
        m.d.sync += [self.o_tick.eq(self.tick), self.o_place.eq(place), self.o_item.eq(item)]
        for index, bits in enumerate(columns):
            m.d.sync += Cat(*(row[index] for row in self.around)).eq(bits)
        return m

    def _widen(
        self, m: Module, place: Any, item: Any, centre: Any, goes_on: str, distance: int
    ) -> tuple[Any, Any, list[Any]]:
        """Delay the stream until what follows each pixel in one direction has come, and list it.

        A neighbour is heard through the pixels between, each of which must have a next one.
        """
        later: list[Any] = []
        earlier = [Signal(len(centre), name="earlier") for _ in range(self._radius)]
        handed = Signal(len(Cat(*earlier)))
        for remaining in reversed(range(self._radius)):
            following = [centre, *later]
            parts = [Signal(PLACE), Signal(len(item)), Signal(len(centre))]
            # The last delay also takes each pixel on to those that come after it.
            given, taken = (
                Cat(place, item, centre, [] if remaining else handed),
                Cat(*parts, [] if remaining else earlier),
            )
            m.d.comb += taken.eq(delay_line(m, given, distance, self.tick))
            place, item, centre = parts
            later = [Mux(place[goes_on], bits, 0) for bits in following]
        m.d.comb += handed.eq(Mux(place[goes_on], Cat(centre, *earlier[:-1]), 0))
        return place, item, [*reversed(earlier), centre, *later]
