"""The baseline: a cocotb test as it is usually written, waking on every clock.

Its vectors and their answers are made beforehand, outside the time that it reports.
"""

import json
import os
import time
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge


@cocotb.test()
async def one_vector_a_clock(dut) -> None:
    folder = Path(os.environ["PLAIN_BENCH_FOLDER"])
    job = json.loads((folder / "job.json").read_text())
    vectors, expected = [int(text, 16) for text in job["vectors"]], job["expected"]
    Clock(dut.clk, 2, unit="step").start()
    dut.rst.value = 1
    dut.s_axis_tvalid.value = 0
    dut.m_axis_tready.value = 1
    edge = RisingEdge(dut.clk)
    await edge
    await edge
    dut.rst.value = 0
    dut.s_axis_tvalid.value = 1

    data_in, data_out, valid, got = dut.s_axis_tdata, dut.m_axis_tdata, dut.m_axis_tvalid, []
    started = time.perf_counter()
    for vector in vectors + [0] * job["latency"]:
        data_in.value = vector
        await edge
        if valid.value:
            got.append(int(data_out.value))
    assert got == expected
    (folder / "rate").write_text(str(len(vectors) / (time.perf_counter() - started)))
