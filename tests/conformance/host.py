"""A cocotb test that drives any core with cocotbext-axi, and knows only ``manifest.json``.

It sends ``requests.json``, writes ``replies.json``, and fails on an X. A request has a ``row`` of
raw values by column, and may have a ``command`` with its ``operands``. From the first request that
is marked ``idle_x``, the input's data and side bands are X whenever ``tvalid`` is low.
"""

import json
import logging
import math
import random
import sys
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

PERIOD = 2
PACKET = 3


def put(word, field, x):
    width, offset, scale = field["width"], field["offset"], field["scale"]
    least = -(2 ** (width - 1)) if field.get("signed") else 0
    whole = all(isinstance(number, int) for number in (x, offset, scale))
    steps = (x - offset) // scale if whole else (x - offset) / scale
    code = math.floor(min(max(steps, least), least + 2**width - 1))
    return word & ~(2**width - 1 << field["lsb"]) | code % 2**width << field["lsb"]


def get(word, field):
    code = word >> field["lsb"] & 2 ** field["width"] - 1
    if field.get("signed") and code >> field["width"] - 1:
        code -= 2 ** field["width"]
    return field["offset"] + field["scale"] * code


def details(manifest, request):
    if "command" not in request:
        return {"inputs": [], "outputs": []}
    return manifest["command_details"][request["command"]]


def tdata(manifest, request):
    word, row = 0, request["row"]
    for field in manifest["inputs"]:
        x = row[field["column"]] == field["category"] if "category" in field else row[field["name"]]
        word = put(word, field, x)
    for field in details(manifest, request)["inputs"]:
        word = put(word, field, request["operands"][field["name"]])
    return word


def tuser(manifest, request, index):
    if frame := manifest.get("frame"):
        return int(index % (frame["height"] * frame["width"]) == 0)
    return manifest["commands"][request["command"]] if "command" in request else 0


def reply(manifest, request, word):
    own = details(manifest, request)["outputs"]
    values = {field["name"]: get(word, field) for field in own or manifest["outputs"]}
    labelled = "labels" in manifest and not own
    return {"values": values, "label": manifest["labels"][values["class"]] if labelled else None}


def bus_beats(manifest, word):
    """A sample's ``tdata``, beat by beat."""
    bits, count = manifest["input_bits"], manifest.get("bus", {}).get("input_beats", 1)
    return [word >> bits * beat & 2**bits - 1 for beat in range(count)]


def on_first_beats(users, beats):
    return [user * (beat == 0) for user in users for beat in range(beats)]


def pauses(seed):
    """Spells of no pauses, of some and of many, so that buffers both fill and drain."""
    rng = random.Random(seed)
    while True:
        chance = rng.choice([0, 0.3, 0.8])
        yield from (rng.random() < chance for _ in range(rng.randrange(4, 24)))


class Wires:
    """Watches the outputs for X, and once ``idle_x`` is set, puts X on an idle input."""

    def __init__(self, dut, manifest):
        self.dut, self.idle_x = dut, False
        self.inputs = self.payload(manifest, "s_axis", "input")
        self.outputs = self.payload(manifest, "m_axis", "output")

    def payload(self, manifest, prefix, side):
        wires = []
        for name, key in ("tdata", "bits"), ("tuser", "tuser_bits"), ("tlast", "tlast_bits"):
            wire = getattr(self.dut, f"{prefix}_{name}", ())
            assert len(wire) == manifest.get(f"{side}_{key}", 0), f"The width of {prefix}_{name}"
            wires += [wire] * bool(len(wire))
        return wires

    async def watch(self):
        dut = self.dut
        while True:
            await FallingEdge(dut.clk)
            # Data that is not valid may be X only because X went in.
            shown = self.outputs if dut.m_axis_tvalid.value == 1 or not self.idle_x else []
            for wire in [dut.s_axis_tready, dut.m_axis_tvalid, *shown]:
                assert wire.value.is_resolvable, f"X on {wire._name}: {wire.value}"
            if self.idle_x and dut.s_axis_tvalid.value == 0:
                for wire in self.inputs:
                    wire.value = "X" * len(wire)


@cocotb.test()
async def drive(dut):
    manifest, requests = (
        json.loads(Path(name).read_bytes()) for name in ("manifest.json", "requests.json")
    )
    logging.getLogger(f"cocotb.{manifest['top']}").setLevel(logging.WARNING)
    source, sink = (
        end(AxiStreamBus.from_prefix(dut, prefix), dut.clk, dut.rst, byte_lanes=1)
        for end, prefix in ((AxiStreamSource, "s_axis"), (AxiStreamSink, "m_axis"))
    )
    source.set_pause_generator(pauses(1))
    sink.set_pause_generator(pauses(2))
    dut.rst.value = 1
    Clock(dut.clk, PERIOD).start(start_high=False)
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    wires = Wires(dut, manifest)
    cocotb.start_soon(wires.watch())

    # What cocotbext-axi calls a frame ends at `tlast`: a line of video, a packet, or else one beat.
    bus = manifest.get("bus", {})
    length = manifest.get("frame", {}).get("width", PACKET if bus else 1)
    going, coming = bus.get("input_beats", 1), bus.get("output_beats", 1)
    lines = [range(len(requests))[at : at + length] for at in range(0, len(requests), length)]
    marks = [[tuser(manifest, requests[at], at) for at in line] for line in lines]
    slowest = max([each["cycles"] for each in manifest.get("command_details", {}).values()] or [1])
    patience = 50 * (manifest["latency"] + length * manifest["interval"] + slowest)

    async def send():
        for line, users in zip(lines, marks, strict=True):
            if requests[line[0]].get("idle_x") and not wires.idle_x:
                await source.wait()
                wires.idle_x = True
            words = [w for at in line for w in bus_beats(manifest, tdata(manifest, requests[at]))]
            await source.send(AxiStreamFrame(words, tuser=on_first_beats(users, going)))

    cocotb.start_soon(send())
    replies = []
    for line, users in zip(lines, marks, strict=True):
        got = await with_timeout(sink.recv(compact=False), PERIOD * patience)
        assert len(got.tdata) == len(line) * coming, f"tlast came after {len(got.tdata)} beats"
        marked = on_first_beats(users, coming)
        assert "frame" not in manifest or got.tuser == marked, f"tuser is {got.tuser}"
        parts = [w << manifest["output_bits"] * (at % coming) for at, w in enumerate(got.tdata)]
        words = [sum(parts[first : first + coming]) for first in range(0, len(parts), coming)]
        replies += [reply(manifest, requests[at], w) for at, w in zip(line, words, strict=True)]
    await ClockCycles(dut.clk, 2 * manifest["latency"] + 30)
    assert sink.empty(), "A surplus beat came"
    assert "fanin" not in sys.modules
    Path("replies.json").write_text(json.dumps(replies))
