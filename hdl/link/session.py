"""A host's side of the link, over any line: a serial port, or simulated pins."""

import os
from collections import deque
from collections.abc import Callable
from typing import Protocol

from fanin.errors import LinkError
from fanin.hdl.link import frames
from fanin.hdl.link.frames import Frame, Greeting, Kind, Status

# Each bad frame would otherwise bring a window of repeats, which may hold more bad frames.
_QUICK_REPAIRS = 3
_LONGEST_WAIT = 16
_END = bytes([frames.END])


class Line(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """What has arrived. If nothing has, it waits a moment for something."""

    def now(self) -> float:
        """The time in seconds."""


class Session:
    """One host's turn with a board. Each byte reaches the other side once, and in order.

    After ``retry`` seconds with no progress it repeats itself, less and less often. After
    ``patience`` seconds it gives up. Once an exchange has been cut short, no other is allowed.
    """

    def __init__(self, line: Line, *, retry: float, patience: float) -> None:
        self._line, self._retry, self._patience = line, retry, patience
        self._parser, self._sound = frames.Parser(), False
        self._unfinished = deque[bytes]()
        self._finished = self._received = self._acknowledged = 0
        #: How many times it has had to repeat itself, or to ask the board to.
        self.repairs = 0
        #: Whether any whole frame came while it waited for a greeting.
        self.heard = False

    def open(self, seconds: float) -> Greeting | None:
        """Reset the core and both buffers. None, if no greeting comes within ``seconds``.

        Only the latest nonce counts, so that no reset of ours can still be on its way.
        """
        nonce, self._sound = os.urandom(frames.NONCE_BYTES), False
        hello = bytes(Frame(0, 0, Kind.RESET)) + bytes(Frame(0, 0, Kind.HELLO, nonce))
        self._line.write(_END + hello)
        deadline = self._line.now() + seconds
        while self._line.now() < deadline:
            for frame in self._parser.feed(self._line.read()):
                self.heard |= frame is not None
                if frame and frame.position == 0 and len(frame.payload) == frames.GREETING_BYTES:
                    greeting = Greeting.parse(frame.payload)
                    if greeting.nonce == nonce:
                        self._unfinished.clear()
                        self._finished, self._received = 1, frames.GREETING_BYTES
                        self._acknowledged, self._sound = 0, True
                        return greeting
        return None

    def exchange(
        self, data: bytes, count: int, advance: Callable[[int], None] = lambda _: None
    ) -> bytes:
        """Send ``data``, and return the next ``count`` bytes of replies."""
        if not self._sound:
            raise LinkError("An earlier exchange with the board was cut short. Connect again.")
        self._sound = False
        size, replies = frames.REQUEST_PAYLOAD, bytearray()
        waiting = deque(data[at : at + size] for at in range(0, len(data), size))
        progressed = repeated = self._line.now()
        wait, quick, asked = 1, _QUICK_REPAIRS, False
        while waiting or self._unfinished or len(replies) < count:
            self._send(waiting)
            before, resend, rewind = (self._finished, self._received), False, False
            for frame in self._parser.feed(self._line.read()):
                news = frame and self._take(frame)
                if news:
                    replies += news
                    advance(len(news))
                    asked = False
                # All that follows a gap is out of place too, and needs no second request.
                rewind |= frame is None or (news is None and not asked)
                resend |= frame is not None and bool(frame.flags & Status.DAMAGED)
            now = self._line.now()
            if before != (self._finished, self._received):
                progressed, repeated, wait, quick = now, now, 1, _QUICK_REPAIRS
            if now - progressed > self._patience:
                raise LinkError(
                    f"The board made no progress for {self._patience:g} s, with "
                    f"{len(replies):,} of {count:,} bytes of replies in."
                )
            if now - repeated > wait * self._retry:
                self._repair(rewind=True, resend=True)
                repeated, wait = now, min(2 * wait, _LONGEST_WAIT)
            elif (resend or rewind) and quick:
                # The frame that was damaged may have been the request to rewind.
                self._repair(rewind=rewind or asked, resend=resend)
                quick, asked = quick - 1, asked or rewind
        if len(replies) > count:
            raise LinkError(f"The board sent {len(replies):,} bytes of replies, not {count:,}.")
        self._sound = True
        return bytes(replies)

    def _take(self, frame: Frame) -> bytes | None:
        """The bytes in ``frame`` that are new, or None if some before it were lost."""
        if not frame.flags & Status.OPEN:
            raise LinkError(
                "The board was reset or reconfigured, and has lost all that it was sent or had "
                "learnt. Connect again."
            )
        finished = (frame.number - self._finished) % 2**frames.NUMBER_BITS
        if finished > len(self._unfinished):
            raise LinkError("The board has had frames from another program. Connect again.")
        for _ in range(finished):
            self._unfinished.popleft()
        self._finished += finished
        known = (self._received - frame.position) % 2**frames.POSITION_BITS
        if known > frames.BUFFER_BYTES:
            return None
        news = frame.payload[known:]
        self._received += len(news)
        return news

    def _send(self, waiting: deque[bytes]) -> None:
        """Fill the window, or else make room in the board's buffer of replies."""
        out = []
        while waiting and len(self._unfinished) < frames.WINDOW_FRAMES:
            number = self._finished + len(self._unfinished)
            self._unfinished.append(waiting.popleft())
            out.append(self._frame(Kind.DATA, number, self._unfinished[-1]))
        if self._received - self._acknowledged >= frames.REPLY_PAYLOAD:
            out.append(self._frame(Kind.DATA))
        if out:
            self._line.write(b"".join(out))

    def _repair(self, *, rewind: bool, resend: bool) -> None:
        self.repairs += 1
        again = enumerate(self._unfinished if resend else (), self._finished)
        out = [self._frame(Kind.DATA, number, payload) for number, payload in again]
        self._line.write(b"".join([_END, self._frame(Kind.REWIND if rewind else Kind.DATA), *out]))

    def _frame(self, kind: Kind, number: int = 0, payload: bytes = b"") -> bytes:
        self._acknowledged = self._received
        return bytes(Frame(self._received, number, kind, payload))
