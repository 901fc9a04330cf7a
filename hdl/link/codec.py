"""Beats as the bytes that a link carries."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fanin.hdl.beats import Beats
from fanin.hdl.design import Design, Ports


@dataclass(frozen=True)
class Codec:
    """The host sends the ``used_bits`` of each input beat, and gets back each output beat whole.

    Both go lowest bit first, padded to whole bytes.
    """

    ports: Ports
    used_bits: tuple[int, ...]

    @classmethod
    def of(cls, design: Design) -> Self:
        return cls(design.ports, design.used_bits)

    @property
    def request_bytes(self) -> int:
        return max(-(-len(self.used_bits) // 8), 1)

    @property
    def reply_bytes(self) -> int:
        return self.ports.output.beat_bytes

    def encode(self, beats: Beats) -> bytes:
        bits = np.zeros((len(beats), 8 * self.request_bytes), np.uint8)
        used = np.unpackbits(beats, axis=1, bitorder="little")[:, self.used_bits]
        bits[:, : len(self.used_bits)] = used
        return np.packbits(bits, axis=1, bitorder="little").tobytes()

    def decode(self, requests: bytes) -> Beats:
        """The beats that the core is given for these bytes. Its unused bits are 0."""
        rows = np.frombuffer(requests, np.uint8).reshape(-1, self.request_bytes)
        bits = np.zeros((len(rows), self.ports.input.beat_bits), np.uint8)
        used = np.unpackbits(rows, axis=1, bitorder="little")
        bits[:, self.used_bits] = used[:, : len(self.used_bits)]
        return np.packbits(bits, axis=1, bitorder="little")

    def replies(self, data: bytes) -> Beats:
        return np.frombuffer(data, np.uint8).reshape(-1, self.reply_bytes)
