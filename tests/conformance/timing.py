"""Timing and resets, measured under Verilator."""

import math
from dataclasses import replace

import numpy as np

from fanin.hdl.design import OUTPUT, Stimulus
from fanin.sim import plan
from fanin.sim.bench import Block
from fanin.sim.engine import Traffic
from tests.conformance.subjects import sample_beats

#: How the beats that a reset interrupts may move. A reset follows the last of them at once, so it
#: takes a slow source to land one where the core has stopped taking beats to work.
BEFORE_A_RESET = (
    Traffic(then_reset=True),
    Traffic(sink_stall=1, then_reset=True),
    Traffic(sink_stall=0.5, then_reset=True),
    Traffic(source_stall=0.7, then_reset=True),
)


def outcomes(subject, blocks):
    """What came of each block. The bench judges the beats, and leaves the timing to the caller."""
    bench = replace(plan.design_bench(subject.design, subject.verilog), exact_timing=False)
    seen = []
    result = bench.run(lambda: blocks, watch=lambda block, outcome: seen.append(outcome))
    assert result.passed, str(result.failure)
    return seen


def measure(subject):
    """The latency, and the cycles that a sample takes, for samples (None) and for each command."""
    design, rng = subject.core, np.random.default_rng(0)
    samples = design.encode(design.random_values(rng, 4 * design.latency + 32)).beats
    sink = design.ports.input
    runs = {None: samples} | {
        name: sink.pack(sink.unpack(samples), user=command.code)
        for name, command in design.commands.items()
    }
    carry = getattr(subject.design, "carry", lambda stimulus: stimulus)
    # Buffers flatter the start of a run alike, so the rate is from how much longer twice it takes.
    blocks = [
        Block(name or "samples", carry(Stimulus(np.tile(beats, (times, 1)))))
        for name, beats in runs.items()
        for times in (1, 2)
    ]
    seen = outcomes(subject, blocks)
    # A core that is held back by a narrow output takes its samples in bursts.
    ends = [
        each.last_taken if design is subject.design else each.times[OUTPUT][-1] for each in seen
    ]
    spans = [int(end) - outcome.first_taken for end, outcome in zip(ends, seen, strict=True)]
    return {
        name: (int(once.times[OUTPUT][0]) - once.first_taken, (long - short) / len(samples))
        for name, once, short, long in zip(runs, seen[::2], spans[::2], spans[1::2], strict=True)
    }


def check_timing(subject):
    design, manifest, measured = subject.design, subject.manifest, measure(subject)
    assert (manifest["latency"], manifest["interval"]) == (design.latency, design.interval)

    def check(what, found, declared):
        kept = found == declared if design.exact_timing else found <= declared
        assert kept, f"{what} is {found:g} cycles, and is declared as {declared}"

    latency, interval = measured.pop(None)
    check("The latency", latency, design.latency)
    for name, (reply, cycles) in measured.items():
        declared = manifest["command_details"][name]["cycles"]
        check(f"The command {name}", cycles, declared)
        late = subject.core.commands[name].cycles - 1
        assert reply in (latency, latency + late), f"{name} replies after {reply} cycles"
    if measured:
        assert design.interval in [cycles for _, cycles in measured.values()], "The interval"
    elif "bus" in manifest and design.frame and subject.core.interval > 1:
        assert interval <= design.interval, "The interval, in which a bus may hide a pause"
    else:
        # A core that pauses between frames declares its mean, rounded up.
        check("The interval", math.ceil(interval) if design.frame else interval, design.interval)


def check_resets(subject):
    """A reset after 1, 2, … beats, until the pipeline is full, and then with any queue full too."""
    design, rng = subject.design, np.random.default_rng(0)
    full = design.latency + sample_beats(design) + 2
    blocks = []
    for count in [*range(1, full + 1), 4 * full + 64]:
        for traffic in BEFORE_A_RESET:
            cut = Stimulus(design.random_stimulus(rng, count).beats[:count])
            blocks.append(Block(f"{count} beats and a reset", cut, traffic))
            blocks.append(Block(f"after {count} beats and a reset", design.random_stimulus(rng, 8)))
    blocks += [Block("read back", stimulus) for stimulus in design.dump()]
    seen = outcomes(subject, blocks)
    bus = subject.manifest.get("bus", {})
    going, coming = bus.get("input_beats", 1), bus.get("output_beats", 1)
    dropped = [each.sent / going - len(each.beats[OUTPUT]) / coming for each in seen]
    assert max(dropped) >= design.latency // design.interval - 1, "No reset met a full pipeline"
