"""A board's serial port."""

import contextlib
import termios
import time
from collections.abc import Iterator, Sequence

import serial

from fanin.errors import InputError, LinkError
from fanin.hdl.link import frames
from fanin.hdl.link.session import Session

_READ_SECONDS = 0.01
# Longer than a USB bridge holds bytes back, which is 16 ms on an FTDI chip.
_RETRY_SECONDS = 0.05
_LONGEST_SECONDS = 1e6
_OPENING_BAUD = 115_200


class Port:
    """The line to a board, which no other host that locks its port can open meanwhile."""

    def __init__(self, device: str, *, patience: float) -> None:
        self.device, self._patience = device, patience
        try:
            self._serial = serial.Serial(
                device,
                _OPENING_BAUD,
                timeout=_READ_SECONDS,
                write_timeout=min(patience, _LONGEST_SECONDS),
                exclusive=True,
            )
        except serial.SerialException as error:
            raise InputError(f"Cannot open the port {device}: {error.strerror or error}") from None
        # Only some drivers have this. It cuts the time for which an FTDI chip holds bytes to 1 ms.
        with contextlib.suppress(ValueError, NotImplementedError, AttributeError):
            self._serial.set_low_latency_mode(True)

    @property
    def baud(self) -> int:
        return int(self._serial.baudrate)

    def close(self) -> None:
        self._serial.close()

    def now(self) -> float:
        return time.monotonic()

    def write(self, data: bytes) -> None:
        with self._in_use():
            self._serial.write(data)

    def read(self) -> bytes:
        with self._in_use():
            return bytes(self._serial.read(self._serial.in_waiting or 1))

    def greet(self, bauds: Sequence[int]) -> tuple[Session, frames.Greeting]:
        """Try each rate in turn, waiting longer each round, until a board answers."""
        deadline, wait = self.now() + self._patience, 2 * _RETRY_SECONDS
        # No board behind this bridge can have a rate that the bridge refuses.
        rates = [baud for baud in bauds if self._takes(baud)]
        if not rates:
            raise InputError(f"The port {self.device} refuses {' and '.join(map(str, bauds))} baud")
        while self.now() < deadline:
            for baud in rates:
                self._takes(baud)
                window = 10 * frames.BUFFER_BYTES / baud
                session = Session(self, retry=_RETRY_SECONDS + 2 * window, patience=self._patience)
                if greeting := session.open(min(wait, deadline - self.now())):
                    return session, greeting
                if session.heard:
                    # The rate is right, and the board is only slow.
                    rates, wait = [baud], 2 * wait
                    break
            wait *= 2
        raise LinkError(
            f"No board answered on {self.device} within {self._patience:g} s, at "
            f"{' or '.join(f'{baud:,}' for baud in bauds)} baud. Check the port, and that the "
            "board holds a bitstream from this version of fanin."
        )

    def _takes(self, baud: int) -> bool:
        try:
            self._serial.baudrate = baud
        except ValueError, OSError, OverflowError, termios.error:
            return False
        return True

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LinkError(f"The port {self.device} was lost: {error}") from None
