"""Beats as the bytes that a link carries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fanin.hdl.beats import Beats, Stream
from fanin.hdl.design import Design, Ports


@dataclass(frozen=True)
class Codec:
    """A link carries the ``request_bits`` of each beat in, and the ``reply_bits`` of each beat out.

    Both go lowest bit first, padded to whole bytes.
    """

    ports: Ports
    request_bits: tuple[int, ...]
    reply_bits: tuple[int, ...]
    completed: Callable[[Beats], Beats]

    @classmethod
    def of(cls, design: Design) -> Self:
        return cls(design.ports, design.used_bits, design.telling_bits, design.completed)

    @property
    def request_bytes(self) -> int:
        return _size(self.request_bits)

    @property
    def reply_bytes(self) -> int:
        return _size(self.reply_bits)

    def encode(self, beats: Beats) -> bytes:
        bits = np.zeros((len(beats), 8 * self.request_bytes), np.uint8)
        used = np.unpackbits(beats, axis=1, bitorder="little")[:, self.request_bits]
        bits[:, : len(self.request_bits)] = used
        return np.packbits(bits, axis=1, bitorder="little").tobytes()

    def decode(self, requests: bytes) -> Beats:
        """The beats that the core is given for these bytes. Its unused bits are 0."""
        return _spread(requests, self.request_bits, self.ports.input)

    def replies(self, data: bytes) -> Beats:
        """The beats that the core gave, from the start of a frame if it has frames."""
        beats = _spread(data, self.reply_bits, self.ports.output)
        return self.completed(beats) if data else beats


def _size(places: tuple[int, ...]) -> int:
    return max(-(-len(places) // 8), 1)


def _spread(data: bytes, places: tuple[int, ...], stream: Stream) -> Beats:
    rows = np.frombuffer(data, np.uint8).reshape(-1, _size(places))
    bits = np.zeros((len(rows), stream.beat_bits), np.uint8)
    bits[:, places] = np.unpackbits(rows, axis=1, bitorder="little")[:, : len(places)]
    return np.packbits(bits, axis=1, bitorder="little")
