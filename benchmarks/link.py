"""The serial link's area and its use of the line, and whole jobs on the virtual board."""

import time
from collections.abc import Iterator

import numpy as np

import fanin
from benchmarks.datasets import SATIMAGE, find
from benchmarks.measure import Workspace
from fanin.data import load_test
from fanin.data.images import load_image
from fanin.flow.export import core_verilog
from fanin.flow.link import link_for
from fanin.fpga.families import ICE40
from fanin.fpga.synthesis import synthesise
from fanin.sim import pins
from fanin.sim.resting import resting_sources

_BOARD, _BYTES, _FAULTS = "icebreaker", 20_000, 1000
_DELAYS = (0, 0.001, 0.016)


def _models(workspace: Workspace) -> dict[str, fanin.Model]:
    train, _ = SATIMAGE.files(workspace.data)
    return {
        "`lut`, iris": fanin.train("iris", effort="low"),
        "`lut`, Satimage": fanin.train(train, board=_BOARD, effort="low"),
        "`wisard`, Satimage": fanin.train(train, kind="wisard", board=_BOARD),
        "`regression`, diabetes": fanin.train("diabetes", kind="regression", board=_BOARD),
        "`comparator`, 4 bits": fanin.new("comparator", bits=4),
        "`pcnn`, 64×48, 16 steps": fanin.new("pcnn", width=64, height=48),
        "`pcnn`, 16×16, 6 bands": fanin.new("pcnn", width=16, height=16, bands=6),
    }


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    models = _models(workspace)
    cases = [(name, 12) for name in models] + [("`lut`, iris", mhz) for mhz in (25, 27)]
    for name, mhz in cases:
        design = models[name].design
        link = link_for(models[name], clock_hz=mhz * 1e6, most_baud=3_000_000)
        alone, tested = (
            synthesise(link.verilog_alone(self_test=test), ICE40).total for test in (False, True)
        )
        sizes = link.codec.request_bytes, link.codec.reply_bytes
        beats = design.encode(design.random_values(np.random.default_rng(0), _BYTES // max(sizes)))
        sources = resting_sources(link, core_verilog(design))
        uses = [pins.line_use(link, sources, beats.beats, delay) for delay in _DELAYS]
        yield {
            "Core": name,
            "MHz": str(mhz),
            "Bytes in, out": "{}, {}".format(*sizes),
            "Link: LUTs, flip-flops": f"{alone.luts}, {alone.flip_flops}",
            "Self-test": f"{tested.luts - alone.luts}, {tested.flip_flops - alone.flip_flops}",
            "Busy": f"{uses[0].busy:.1%}",
            "Payload": f"{uses[0].payload:.1%}",
            "Rows a second": f"{uses[0].beats_per_second:,.0f}",
            "Busy, host 1 ms late": f"{uses[1].busy:.1%}",
            "16 ms late": f"{uses[2].busy:.1%}",
        }


def virtual(workspace: Workspace) -> Iterator[dict[str, str]]:
    yield _predict(workspace)
    yield _learn(workspace, 0)
    yield _learn(workspace, 0.002)
    yield _segment(workspace)


def _row(job: str, same: bool, count: int, seconds: float) -> dict[str, str]:
    if not same:
        raise SystemExit(f"The board is wrong: {job}")
    return {"Job": job, "Rows a second": f"{count / seconds:,.0f}"}


def _predict(workspace: Workspace) -> dict[str, str]:
    train, test = SATIMAGE.files(workspace.data)
    fanin.run(train, workspace.folder / "satimage", test=test, board=_BOARD)
    model = fanin.load(workspace.folder / "satimage/model.fanin")
    golden = fanin.predict(model, test).predictions
    with fanin.emulate(model, board=_BOARD) as board:
        started = time.perf_counter()
        found = fanin.predict(model, test, on="board", port=board.port).predictions
        seconds = time.perf_counter() - started
    job = f"Satimage's {len(found):,} test rows, identical to the golden model's"
    return _row(job, np.array_equal(found, golden), len(found), seconds)


def _learn(workspace: Workspace, chance: float) -> dict[str, str]:
    train, test = SATIMAGE.files(workspace.data)
    wired = fanin.train(train, kind="wisard", board=_BOARD)
    wanted = fanin.learn(wired, train, clear=True)
    golden, truth = fanin.predict(wanted, test).predictions, load_test(test, wired.schema).y
    with (
        fanin.emulate(wired, board=_BOARD, faults=chance) as board,
        fanin.connect(wired, board.port) as connection,
    ):
        started = time.perf_counter()
        taught = connection.learn(train, clear=True)
        found = connection.predict(test).predictions
        seconds = time.perf_counter() - started
    if chance and board.faults < _FAULTS:
        raise SystemExit(f"Only {board.faults} faults were injected")
    same = np.array_equal(taught.design.initial_state(), wanted.design.initial_state())
    job = (
        f"A WiSARD taught from empty, read back and tested ({(found == truth).mean():.2%}) through "
        f"{board.faults:,} faults: tables and answers identical to the golden model's"
    )
    count = taught.training.rows + len(found)
    return _row(job, same and np.array_equal(found, golden), count, seconds)


def _segment(workspace: Workspace) -> dict[str, str]:
    image = load_image(find(workspace.data, "landsat7/olinda.tif")).pixels[:128, :128, 3]
    with fanin.emulate(fanin.new("pcnn", width=128, height=128), board="ulx3s-25f") as board:
        started = time.perf_counter()
        found = fanin.segment(image, on="board", port=board.port)
        seconds = time.perf_counter() - started
    rtl, golden = (fanin.segment(image, on=on) for on in ("rtl", "golden"))
    job = (
        "128×128 pixels of Landsat segmented: pulses identical to the RTL's, and "
        f"{(found.first_pulse == golden.first_pulse).mean():.2%} of first pulses to float64's"
    )
    return _row(job, np.array_equal(found.pulses, rtl.pulses), image.size, seconds)
