"""The cocotb test, which runs inside the simulator and wakes once for each block.

The process that started it makes the stimuli and judges the results, on another core. This side
only lends its memory to the transactor, and so imports nothing heavy.
"""

import ctypes
import os
from multiprocessing.connection import Connection
from typing import Any

import cocotb
from cocotb.triggers import FallingEdge

_RESULTS = ("sent", "first_taken", "last_taken", "last_active", "unsteady_at")


class _Buffer:
    """Memory that the transactor reaches by its address."""

    def __init__(self) -> None:
        self.data = bytearray()

    def reserve(self, size: int) -> int:
        # The transactor reads whole words, and so may pass the end by a few bytes.
        if len(self.data) < size + 8:
            self.data = bytearray(size + 8)
        return ctypes.addressof(ctypes.c_char.from_buffer(self.data))


@cocotb.test()
async def move_blocks(dut: Any) -> None:
    channel: Connection[Any, Any] = Connection(int(os.environ["FANIN_BENCH_CHANNEL"]))
    transactor, beats = dut.transactor, _Buffer()
    record_sizes = channel.recv()
    monitors = [(dut[f"monitor{n}"], _Buffer(), size) for n, size in enumerate(record_sizes)]
    channel.send("ready")
    while block := channel.recv():
        settings, size, expected = block
        address = beats.reserve(size)
        channel.recv_bytes_into(beats.data)
        for name, value in {**settings, "address": address, "sent": 0, "busy": 1}.items():
            transactor[name].value = value
        for (monitor, records, record_size), count in zip(monitors, expected, strict=True):
            monitor.address.value = records.reserve((count + 1) * record_size)
            monitor.expected.value = count
            monitor.received.value = 0

        await FallingEdge(transactor.busy)

        channel.send({name: int(transactor[name].value) for name in _RESULTS})
        for monitor, records, record_size in monitors:
            channel.send_bytes(records.data, 0, int(monitor.received.value) * record_size)
