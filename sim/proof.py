"""A SAT proof, by Yosys, that Verilog gives what a design's specification says for every input."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from amaranth.hdl import ClockDomain, Module, Signal

from fanin import progress
from fanin.hdl import verilog
from fanin.hdl.design import Design
from fanin.tools import cache, yowasp
from fanin.tools.process import TimeLimitError

_SECONDS = 600

# Without their initial values, registers start in any state. The first step resets them. Long
# carries are broken into gates, or they would overflow the solver's stack.
_SCRIPT = """\
read_verilog -sv core.v miter.v
hierarchy -top {top}
proc
setattr -mod -unset keep_hierarchy
flatten
setattr -unset init
alumacc
techmap t:$alu t:$macc t:$macc_v2
opt_clean
tee -q -o proof.txt sat -seq {steps} -set reset 0 -unset-at 1 reset -set-at 1 reset 1 \
-prove-skip {skip} -prove agrees 1 -show beat
"""


@dataclass(frozen=True)
class Proof:
    """``counterexample`` has the input's codes by field, if the Verilog was refuted."""

    status: Literal["proved", "refuted", "unproved"]
    counterexample: Mapping[str, int] | None = None


def prove(design: Design, core: str) -> Proof:
    """Whether the first beat after a reset gets the right answer, on time.

    That beat, the beats after it and the state before the reset are all free. Stalls are not
    covered: the sink is always ready.
    """
    steps = design.latency + 2
    script = _SCRIPT.format(top=verilog.TOP, steps=steps, skip=steps - 1)
    files = {"core.v": core, "miter.v": _miter(design)}

    def make(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text)
        with progress.step("Proving the core"):
            yowasp.yosys("The proof", script, log=folder / "proof.log", seconds=_SECONDS)

    try:
        folder = cache.cached("builds/proof", [files, script, yowasp.YOSYS.version], make)
    except TimeLimitError:
        return Proof("unproved")
    result = (folder / "proof.txt").read_text()
    if "no model found: SUCCESS" in result:
        return Proof("proved")
    model = re.search(r"(?m)^ +2 \\beat .* ([01]+)$", result)
    if model is None:
        return Proof("unproved")
    stream = design.ports.input
    beat = np.frombuffer(int(model[1], 2).to_bytes(stream.beat_bytes, "little"), np.uint8)
    return Proof("refuted", stream.named(beat))


def _miter(design: Design) -> str:
    bits = design.ports.input.beat_bits
    reset = Signal()
    beat = Signal(bits)
    agrees = Signal()
    answer = design.specification(beat)
    m = Module()
    m.domains.sync = domain = ClockDomain(reset_less=True)
    sink, source = verilog.add_core(m, design.ports, range(bits), beat, reset)
    expected = Signal.like(source["data"])
    m.d.comb += expected.eq(answer)
    for _ in range(design.latency):
        expected, earlier = Signal.like(expected), expected
        m.d.sync += expected.eq(earlier)
    m.d.comb += [
        sink["valid"].eq(~reset),
        source["ready"].eq(1),
        agrees.eq(source["valid"] & (source["data"] == expected)),
    ]
    return verilog.convert(m, top=verilog.TOP, ports=[domain.clk, reset, beat, agrees])
