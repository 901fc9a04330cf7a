"""A board's top under Verilator, behind a pseudo-terminal."""

import contextlib
import os
import select
import threading
import tty
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from fanin.hdl.link import Link
from fanin.sim.line import simulated_line
from fanin.sim.noise import Noise
from fanin.sim.resting import resting_sources
from fanin.tools.process import POLL_SECONDS

# As in a serial driver, a writer is held up once this much waits for the line.
_MOST_QUEUED = 4096
# Shorter steps spend more time in Python than in the simulator.
_STEP_BYTES = 96


class VirtualBoard:
    """A context in which a serial program can open ``port``, at any baud rate.

    ``core`` is the Verilog behind the link. ``faults`` is the chance that a byte is damaged. The
    clock stops while nothing happens.
    """

    def __init__(self, link: Link, core: str, *, faults: float = 0.0, seed: int = 0) -> None:
        self.link, self._sources = link, resting_sources(link, core)
        #: What befalls the bytes in each direction.
        self.to_board, self.to_host = Noise(faults, [seed, 0]), Noise(faults, [seed, 1])
        self._lock, self._stop = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            # Holding the terminal's end open lets programs come and go.
            master, terminal = os.openpty()
            stack.callback(os.close, master)
            stack.callback(os.close, terminal)
            tty.setraw(terminal)
            os.set_blocking(master, False)
            self.port = os.ttyname(terminal)
            self._chip = stack.enter_context(contextlib.ExitStack())
            self.reset()
            self._serving = stack.enter_context(ThreadPoolExecutor(1)).submit(self._serve, master)
            stack.callback(self._stop.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self.wait()

    @property
    def led(self) -> bool:
        return self._line.led

    @property
    def cycles(self) -> int:
        """Clock cycles since it was configured."""
        return self._line.cycles

    @property
    def faults(self) -> int:
        """How many bytes have been lost, corrupted or doubled."""
        return (self.to_board.faults + self.to_host.faults).total()

    def reset(self) -> None:
        """Configure the chip anew, as its reset button would, and let it run its self-test."""
        with self._lock:
            self._chip.close()
            self._line = self._chip.enter_context(simulated_line(self.link, self._sources))
            while self._line.now() < self.link.start_seconds:
                self._line.read()

    def wait(self) -> None:
        """Block until Ctrl-C, or until the simulator fails."""
        self._serving.result()

    def _serve(self, master: int) -> None:
        quiet = 0.0
        while not self._stop.is_set():
            idle = quiet > self.link.quiet_seconds
            readable = select.select([master], [], [], POLL_SECONDS * idle)[0]
            if idle and not readable:
                continue
            with self._lock:
                line = self._line
                if readable and line.queued < _MOST_QUEUED:
                    line.write(self.to_board(os.read(master, _MOST_QUEUED)))
                started, heard = line.now(), line.read(_STEP_BYTES)
                quiet = 0 if readable or heard or line.queued else quiet + line.now() - started
            # A bridge, too, drops what nobody reads.
            with contextlib.suppress(BlockingIOError):
                os.write(master, self.to_host(heard))
