"""The host, on the virtual board."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import serial

import fanin
from fanin.errors import InputError, LinkError, VerificationError
from fanin.flow.export import core_verilog
from fanin.flow.link import identity
from fanin.hdl.link.frames import Frame, Kind
from fanin.sim.virtual import VirtualBoard
from tests.support import learner, mixed_rows, model_of

DOCS = Path(__file__).parents[2] / "docs"


def rows(count, seed=1):
    X, y = mixed_rows(np.random.default_rng(seed), count)
    return X, np.digitize(y, [-19, -17.5])


def tables(model):
    return model.design.initial_state().tolist()


@pytest.fixture(scope="module")
def wisard():
    X, y = rows(200, seed=0)
    estimator = fanin.WisardClassifier(nodes=5, tuple_size=7, address_bits=5, random_state=0)
    return fanin.Model.from_estimator(estimator.fit(X, y))


@pytest.fixture
def board(wisard):
    with fanin.emulate(wisard, board="icebreaker") as running:
        yield running


def test_a_thousand_faults_give_no_wrong_answer_and_no_step_twice(wisard):
    """Few rows at a time from empty, so that no counter saturates and hides a second step."""
    with (
        fanin.emulate(wisard, board="icebreaker", faults=0.004) as board,
        fanin.connect(wisard, board.port, timeout=60) as connection,
    ):
        for seed in range(1, 200):
            lesson, (X, _) = rows(200, seed), rows(200, seed + 1000)
            wanted = fanin.learn(wisard, lesson, clear=True)
            taught = connection.learn(lesson, clear=True)
            assert (tables(taught), taught.evaluation) == (tables(wanted), wanted.evaluation)
            assert connection.predict(X).csv() == fanin.predict(wanted, X).csv()
            if board.faults >= 1000:
                break
        assert board.faults >= 1000
        for noise in board.to_board, board.to_host:
            assert set(noise.faults) == {"lost", "corrupt", "doubled"}
    twice = fanin.learn(wanted, (lesson[0][:1], lesson[1][:1]))
    assert tables(twice) != tables(wanted)


def test_a_board_that_has_learnt_does_not_pass_for_its_first_model(wisard, board):
    lesson, (X, _) = rows(50), rows(100, seed=2)
    on = {"on": "board", "port": board.port}
    taught = fanin.learn(wisard, lesson, clear=True, **on)
    assert fanin.predict(taught, X).csv() != fanin.predict(wisard, X).csv()
    assert fanin.predict(taught, X, **on).csv() == fanin.predict(taught, X).csv()
    for call in lambda: fanin.predict(wisard, X, **on), lambda: fanin.learn(wisard, lesson, **on):
        with pytest.raises(LinkError, match=r"other tables.* --load"):
            call()
    with fanin.connect(wisard, board.port, tables="keep") as connection:
        assert tables(connection.model) == tables(taught)
        with pytest.raises(InputError, match="holds another model"):
            fanin.predict(wisard, X, on="board", port=connection)
    assert fanin.predict(wisard, X, load=True, **on).csv() == fanin.predict(wisard, X).csv()


def test_a_reset_is_noticed_and_so_is_the_loss_of_what_was_learnt(wisard, board):
    lesson = rows(50)
    with fanin.connect(wisard, board.port) as connection:
        taught = connection.learn(lesson)
        # So the self-test had left the first tables as they were.
        assert tables(taught) == tables(fanin.learn(wisard, lesson))
        board.reset()
        with pytest.raises(LinkError, match="was reset"):
            connection.predict(lesson[0])
    with pytest.raises(LinkError, match="other tables"):
        fanin.connect(taught, board.port)
    with fanin.connect(wisard, board.port) as connection:
        assert tables(connection.learn(lesson)) == tables(taught)


def test_a_reset_in_mid_lesson_is_an_error(wisard, board):
    class ResetOnce(type(board.to_board)):
        def __call__(self, data):
            self.rate += len(data)
            if self.rate > 5000 >= self.rate - len(data):
                threading.Thread(target=board.reset).start()
            return data

    board.to_board = ResetOnce(0, 0)
    with pytest.raises(LinkError, match="was reset"):
        fanin.learn(wisard, rows(100_000), on="board", port=board.port)


def test_a_host_killed_in_mid_frame_leaves_whole_steps_that_the_next_one_finds(wisard, board):
    X, y = rows(8)
    data = board.link.codec.encode(wisard.design.teach(X, y).beats)
    cut = 3 * board.link.request_bytes + 2
    sent = [Frame(0, 0, Kind.RESET), Frame(0, 0, Kind.HELLO, b"dead"), Frame(0, 1, 0, data[:cut])]
    with serial.Serial(board.port, timeout=60) as port:
        port.write(b"".join(map(bytes, sent)) + bytes(Frame(0, 2, 0, data[cut:]))[:-3])
        while Frame.parse(port.read_until(b"\x7e")[:-1]).number != 2:
            pass
    with fanin.connect(wisard, board.port, tables="keep") as connection:
        assert tables(connection.model) == tables(fanin.learn(wisard, (X[:3], y[:3])))


def test_what_is_refused(wisard, iris, board, tmp_path):
    with pytest.raises(LinkError, match=f"another design.*{identity(wisard).design.hex()}"):
        fanin.connect(iris, board.port)
    with fanin.connect(wisard, board.port), pytest.raises(InputError, match="lock"):
        fanin.connect(wisard, board.port)
    with pytest.raises(InputError, match=r"Cannot open the port .*absent"):
        fanin.connect(wisard, tmp_path / "absent")
    with pytest.raises(InputError, match="needs --port"):
        fanin.predict(iris, "iris", on="board")
    with pytest.raises(InputError, match="add --on board"):
        fanin.predict(iris, "iris", port=board.port)
    board.to_host.rate = 1
    with pytest.raises(LinkError, match=r"No board answered .* 3,000,000 or"):
        fanin.connect(wisard, board.port, timeout=0.3)


def test_a_board_that_failed_its_self_test_is_refused(wisard, board):
    emptied = core_verilog(wisard.design.untaught())
    with (
        VirtualBoard(board.link, emptied) as broken,
        pytest.raises(VerificationError, match="failed its self-test"),
    ):
        fanin.connect(wisard, broken.port)


def test_the_rate_is_found_by_trying(wisard, board, monkeypatch):
    write = serial.Serial.write
    monkeypatch.setattr(
        serial.Serial, "write", lambda port, data: port.baudrate == 460_800 and write(port, data)
    )
    with fanin.connect(wisard, board.port, timeout=60) as connection:
        assert connection.baud == 460_800


@pytest.mark.parametrize("kind", ["wisard", "regression", "sllup"])
def test_learning_changes_the_digest_of_the_tables_alone(kind, tmp_path):
    model = model_of(learner(kind))
    network = model.design.network.copy()
    network.step(*rows(20), np.ones(20, bool))
    fanin.save(replace(model, design=model.design.with_network(network)), tmp_path / "m.fanin")
    before, after = identity(model), identity(fanin.load(tmp_path / "m.fanin"))
    assert (before.design == after.design, before.tables == after.tables) == (True, False)
    assert identity(model_of(learner(kind, seed=1))).design != before.design


def test_an_image_is_segmented_though_half_of_another_was_left_in_the_core():
    model = fanin.new("pcnn", width=12, height=10, steps=4)
    image = np.random.default_rng(0).integers(256, size=(10, 12), dtype=np.uint8)
    wanted = fanin.segment(image, model=model, feedback=1)
    with fanin.emulate(model, board="icebreaker", faults=0.002) as board:
        half = model.design.encode(np.full((120, 1), 255.0)).beats[:60]
        old = Frame(0, 1, 0, board.link.codec.encode(half))
        with serial.Serial(board.port) as port:
            for frame in Frame(0, 0, Kind.RESET), Frame(0, 0, Kind.HELLO, b"dead"), old:
                port.write(bytes(frame))
        found = fanin.segment(image, on="board", port=board.port, steps=4, feedback=1)
        with pytest.raises(LinkError, match="another design"):
            fanin.segment(image, on="board", port=board.port, steps=5)
        with fanin.connect(model, board.port) as connection:
            assert np.array_equal(connection.segment(image, feedback=1).pulses, found.pulses)
            assert connection.predict(image).csv() == fanin.predict(model, image).csv()
            with pytest.raises(InputError, match="10×12 in 1 bands, and the model's are 12×10"):
                connection.segment(image.T)
    assert wanted.count > 1
    assert np.array_equal(found.pulses, wanted.pulses)


def test_the_clock_stops_while_the_line_is_quiet(wisard, board):
    fanin.connect(wisard, board.port).close()
    seen = [-1]
    while board.cycles != seen[-1] and len(seen) < 100:
        seen.append(board.cycles)
        threading.Event().wait(0.2)
    assert len(seen) < 100
    assert board.led


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.mark.long
def test_the_tutorial_and_the_host_in_the_manual(tmp_path):
    """Each command as a shell runs it. One that loads a physical board is not in a `sh` block."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    options = {"cwd": tmp_path, "env": env | {"PATH": path}, "text": True}
    port, emulator = "/dev/pts/5", None
    try:
        for block in blocks("tutorial.md", "sh"):
            if block.startswith("fanin emulate"):
                emulator = subprocess.Popen(
                    block.split(),
                    stdout=subprocess.PIPE,
                    # A suite that runs in the background hands on an ignored Ctrl-C.
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                    **options,
                )
                port = emulator.stdout.readline().strip()
            else:
                script = block.replace("/dev/pts/5", port)
                subprocess.run(["sh", "-ec", script], check=True, timeout=900, **options)
        (python,) = blocks("tutorial.md", "python")
        script = python.replace("/dev/pts/5", port)
        subprocess.run([sys.executable, "-c", script], check=True, timeout=900, **options)
        golden = (tmp_path / "golden.csv").read_text()
        assert (tmp_path / "board.csv").read_text() == golden
        assert len(set(golden.split())) == 4

        design, host = fanin.load(tmp_path / "wine/model.fanin").design, {}
        beats = design.encode(design.random_values(np.random.default_rng(0), 300)).beats
        exec(blocks("link.md", "python")[-1], host)
        link = json.loads((tmp_path / "wine/link.json").read_text())
        words = [int.from_bytes(beat.tobytes(), "little") for beat in beats]
        assert host["ask"](link, port, words) == design.run(None, beats)[1]["output"][:, 0].tolist()

        emulator.send_signal(signal.SIGINT)
        assert emulator.wait(60) == 0
    finally:
        if emulator:
            emulator.terminate()


def test_an_open_connection_can_be_given_its_first_tables_again(wisard, board):
    X, _ = rows(50, seed=2)
    with fanin.connect(wisard, board.port, timeout=float("inf")) as connection:
        connection.learn(rows(50), clear=True)
        found = fanin.predict(wisard, X, on="board", port=connection, load=True)
        assert found.csv() == fanin.predict(wisard, X).csv()
    with pytest.raises(InputError, match="refuses 1099511627776 baud"):
        fanin.connect(wisard, board.port, baud=2**40)
