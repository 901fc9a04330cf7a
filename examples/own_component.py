"""Check an Amaranth component of your own against NumPy, under stalls and resets.

The second check is of a version with a common fault. It fails, and leaves its waveform in
fault.vcd.
"""

import numpy as np
from amaranth import Module, signed
from amaranth.lib import stream, wiring

import fanin


class PeakHold(wiring.Component):
    """The largest magnitude since reset. Latency is 1 cycle, at one sample a cycle."""

    samples: wiring.In(stream.Signature(signed(12)))
    peaks: wiring.Out(stream.Signature(12))

    def __init__(self, *, heeds_stalls: bool = True) -> None:
        self.heeds_stalls = heeds_stalls
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m, magnitude = Module(), abs(self.samples.payload)
        free = ~self.peaks.valid | self.peaks.ready
        m.d.comb += self.samples.ready.eq(free if self.heeds_stalls else 1)
        with m.If(self.samples.ready):
            m.d.sync += self.peaks.valid.eq(self.samples.valid)
            with m.If(self.samples.valid & (magnitude > self.peaks.payload)):
                m.d.sync += self.peaks.payload.eq(magnitude)
        return m


def peaks(samples: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(np.abs(samples))


good = fanin.cosimulate(PeakHold(), peaks, latency=1)
print(f"The component passes on {good.compared:,} samples")

bad = fanin.cosimulate(PeakHold(heeds_stalls=False), peaks, waveform="fault.vcd", check=False)
print(f"The one that ignores stalls fails: {bad.failure}")
