"""The bytes on the line: frames, their headers and the greeting. docs/link.md is the protocol.

Frames are delimited, escaped and checked as in asynchronous HDLC, with the CRC-32 of zlib.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Self

VERSION = 1

END, ESCAPE, FLIP = 0x7E, 0x7D, 0x20
HEADER_BYTES, CRC_BYTES = 2, 4
POSITION_BITS, NUMBER_BITS = 10, 4

#: The size of each of the board's two buffers, which is one iCE40 block RAM.
BUFFER_BYTES = 512
#: A host may have this many frames, of this many bytes each, that the board has not finished.
WINDOW_FRAMES, REQUEST_PAYLOAD = 4, 126
REPLY_PAYLOAD = 128

NONCE_BYTES, DESIGN_BYTES, TABLES_BYTES = 4, 8, 4
CYCLE_BITS = 30
_GREETING = struct.Struct(f"<{NONCE_BYTES}s{DESIGN_BYTES}s{TABLES_BYTES}sI")
GREETING_BYTES = _GREETING.size

_END, _ESCAPE = bytes([END]), bytes([ESCAPE])
_ESCAPED = re.compile(re.escape(_ESCAPE) + b"(.?)", re.DOTALL)
_LONGEST = 2 * (HEADER_BYTES + REPLY_PAYLOAD + CRC_BYTES)


class Kind(IntEnum):
    """What a host's frame asks for."""

    DATA = 0
    REWIND = 1
    HELLO = 2
    RESET = 3


class Status(IntFlag):
    """What a board's frame says of it."""

    OPEN = 1
    DAMAGED = 2


@dataclass(frozen=True)
class Frame:
    """``position`` is in the stream of replies, and ``number`` counts the host's frames.

    Both wrap on the line. ``flags`` are a :class:`Kind` or a :class:`Status`.
    """

    position: int
    number: int
    flags: int
    payload: bytes = b""

    def __bytes__(self) -> bytes:
        upper = self.number % 2**NUMBER_BITS | self.flags << NUMBER_BITS
        header = self.position % 2**POSITION_BITS | upper << POSITION_BITS
        body: bytes = header.to_bytes(HEADER_BYTES, "little") + self.payload
        body += zlib.crc32(body).to_bytes(CRC_BYTES, "little")
        for special in (ESCAPE, END):
            body = body.replace(bytes([special]), bytes([ESCAPE, special ^ FLIP]))
        return body + _END

    @classmethod
    def parse(cls, escaped: bytes) -> Self | None:
        """The frame in the bytes between two ends, or None if it is damaged."""
        plain = _ESCAPED.sub(lambda found: bytes(byte ^ FLIP for byte in found[1]), escaped)
        body, crc = plain[:-CRC_BYTES], plain[-CRC_BYTES:]
        if len(body) < HEADER_BYTES or zlib.crc32(body) != int.from_bytes(crc, "little"):
            return None
        upper, position = divmod(int.from_bytes(body[:HEADER_BYTES], "little"), 2**POSITION_BITS)
        flags, number = divmod(upper, 2**NUMBER_BITS)
        return cls(position, number, flags, body[HEADER_BYTES:])


class Parser:
    """Frames from bytes, however those are split."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> Iterator[Frame | None]:
        """Each frame that ``data`` completes, with None for one that is damaged."""
        *whole, rest = (self._partial + data).split(_END)
        self._partial = rest[: _LONGEST + 1]
        return map(Frame.parse, filter(None, whole))


@dataclass(frozen=True)
class Identity:
    """Digests of a design apart from any tables that learn, and of those as they were built."""

    design: bytes
    tables: bytes


@dataclass(frozen=True)
class Greeting:
    """The first bytes of a session's replies. ``nonce`` is the host's own, sent back."""

    nonce: bytes
    identity: Identity
    #: What the self-test took, and whether it passed.
    cycles: int
    passed: bool
    #: Whether any command has written to the tables since the board was configured.
    taught: bool

    @classmethod
    def parse(cls, data: bytes) -> Self:
        nonce, design, tables, report = _GREETING.unpack(data)
        flags, cycles = divmod(report, 2**CYCLE_BITS)
        return cls(nonce, Identity(design, tables), cycles, bool(flags & 1), bool(flags & 2))
