"""The memory that tables take, in a device's block RAM or in this machine."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fanin.errors import FitError, counted

# The replies of a core that learns wait in a RAM of their own, which is never deeper than this.
_QUEUE_DEPTH = 256
_LEAST_REPLY_BITS = 32
_LEAST_BITS_A_BLOCK = 64


@dataclass(frozen=True)
class Tables:
    """``nodes`` RAMs of ``2 ** address_bits`` words. A golden model has ``word_bytes`` for each."""

    nodes: int
    address_bits: int
    word_bits: int
    word_bytes: int
    #: The width of the queue of replies, where that is more than a word.
    reply_bits: int = 0
    #: How to make them smaller, if not by ``--address-bits`` or ``--nodes``.
    advice: str = ""

    @property
    def depth(self) -> int:
        return 1 << self.address_bits

    @property
    def bits(self) -> int:
        return self.nodes * self.depth * self.word_bits

    def __str__(self) -> str:
        return f"{counted(self.nodes, 'table')} of {self.depth:,} × {self.word_bits:,} bits"


class Room(ABC):
    @abstractmethod
    def most_nodes(self, tables: Tables) -> int:
        """How many such tables there is room for."""

    @abstractmethod
    def _shortage(self, tables: Tables) -> str: ...

    def holds(self, tables: Tables) -> bool:
        return tables.nodes <= self.most_nodes(tables)

    def require(self, tables: Tables) -> None:
        """Raise, with the settings that would fit, if there is no room for ``tables``."""
        if self.holds(tables):
            return
        shallower = (replace(tables, address_bits=bits) for bits in range(tables.address_bits))
        depths = [trial.address_bits for trial in shallower if self.holds(trial)][1:]
        ways = [f"--address-bits {depths[-1]}"] if depths else []
        if nodes := self.most_nodes(tables):
            ways.append(f"--nodes {nodes}")
        elif not ways and (nodes := self.most_nodes(replace(tables, address_bits=8))):
            ways.append(f"--address-bits 8 and --nodes {nodes}")
        advice = "They would fit if trained with " + ", or with ".join(ways)
        if not ways:
            advice = "Not one such table fits: it takes a larger device, or fewer classes or bits"
        advice = tables.advice or advice
        raise FitError(f"Holding {tables} takes {self._shortage(tables)}. {advice}.")


@dataclass(frozen=True)
class BlockRam(Room):
    """A device's ``blocks``, each of which can take any of ``shapes``, as (words, bits)."""

    device: str
    blocks: int
    shapes: tuple[tuple[int, int], ...]

    @property
    def bits(self) -> int:
        return self.blocks * max(words * bits for words, bits in self.shapes)

    def blocks_for(self, depth: int, width: int) -> int:
        return min(-(-depth // words) * -(-width // bits) for words, bits in self.shapes)

    def needed(self, memories: Iterable[tuple[int, int]]) -> int:
        """Blocks for these (words, bits). Yosys makes logic of what would leave them near empty."""
        counts = ((self.blocks_for(*each), math.prod(each)) for each in memories)
        return sum(blocks for blocks, bits in counts if bits > _LEAST_BITS_A_BLOCK * blocks)

    def _queue(self, tables: Tables) -> int:
        width = max(tables.word_bits, tables.reply_bits, _LEAST_REPLY_BITS)
        return self.blocks_for(_QUEUE_DEPTH, width)

    def most_nodes(self, tables: Tables) -> int:
        each = self.blocks_for(tables.depth, tables.word_bits)
        return max(self.blocks - self._queue(tables), 0) // each

    def _shortage(self, tables: Tables) -> str:
        blocks = tables.nodes * self.blocks_for(tables.depth, tables.word_bits) + self._queue(
            tables
        )
        return (
            f"{tables.bits:,} bits, which with the queue of replies is {blocks:,} block RAMs, and "
            f"the {self.device} has {self.bits:,} bits in {self.blocks}"
        )


@dataclass(frozen=True)
class Bytes(Room):
    """Ordinary memory. ``what`` finishes the sentence that says how much there is."""

    size: int
    what: str

    def most_nodes(self, tables: Tables) -> int:
        return self.size // (tables.depth * tables.word_bytes)

    def _shortage(self, tables: Tables) -> str:
        needed = tables.nodes * tables.depth * tables.word_bytes
        return f"{needed / 2**20:,.0f} MiB, and {self.size / 2**20:,.0f} MiB {self.what}"


@dataclass(frozen=True)
class FlipFlops(Room):
    """Where there is no RAM, and each bit takes a flip-flop."""

    count: int

    def most_nodes(self, tables: Tables) -> int:
        return self.count // (tables.depth * tables.word_bits)

    def _shortage(self, tables: Tables) -> str:
        return f"{tables.bits:,} flip-flops where there is no RAM, and the limit is {self.count:,}"


def machine() -> Bytes:
    size = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return Bytes(size // 2, "is half of this machine's memory")


#: What is left of a model file's limit once the tables are in base64.
MODEL_FILE = Bytes(40 * 2**20, "is the most that a model file holds")

ICE40_SHAPES = ((256, 16), (512, 8), (1024, 4), (2048, 2))
ECP5_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16_384, 1))
#: Sizes that are left open are chosen for this, where no device is named.
USUAL = BlockRam("LFE5U-25F-6", 56, ECP5_SHAPES)
