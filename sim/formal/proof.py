"""Every claim that can be made of a design's Verilog, and whether it is proved."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from fanin import progress
from fanin.errors import InputError
from fanin.hdl.design import OUTPUT, Design, Ports
from fanin.hdl.verilog import CORE
from fanin.sim import plan
from fanin.sim.emulator.emulation import Emulator
from fanin.sim.emulator.lanes import Compiled, Lanes
from fanin.sim.engine import Traffic
from fanin.sim.findings import Claim, Proof, Status
from fanin.sim.formal import queue
from fanin.sim.formal.answers import Answers, specified
from fanin.sim.formal.solver import UndecidedError
from fanin.sim.formal.streams import RefutedError, Study
from fanin.sim.gates.machine import Machine
from fanin.sim.gates.netlist import Netlist
from fanin.sim.gates.reduction import Reduction
from fanin.tools import process

#: For each claim.
SECONDS = 600

_FILLS_ANY_QUEUE = 2048
_SOME_TURNS = 16
_WORST_FIRST: tuple[Status, ...] = ("refuted", "unproved", "proved")


def prove(design: Design, verilog: str, latency: int | None = None) -> Proof:
    """``latency`` is what the Verilog should have, if not the design's."""
    ports = Ports(design.ports.input, design.ports.output)

    def reduce() -> Machine:
        return Reduction(Netlist.of_verilog(verilog, CORE), show=queue.WIRES, strict=True).machine

    def specify() -> Machine | None:
        steps = design.specification
        return specified(steps, ports.input.beat_bits) if steps else None

    try:
        machine, specification = process.parallel(reduce, specify)
    except InputError as error:
        claim = Claim(
            "model", "the Verilog is logic and registers on one clock", "unproved", str(error)
        )
        return Proof("unproved", None, (claim,))
    prover = _Prover(design, machine, ports, design.latency if latency is None else latency)
    # In the main thread, the solver would take Ctrl-C for itself.
    [claims] = process.parallel(lambda: tuple(prover.claims(specification)))
    status = min((claim.status for claim in claims), key=_WORST_FIRST.index)
    example = next((claim.counterexample for claim in claims if claim.counterexample), None)
    return Proof(status, example, claims)


class _Prover:
    def __init__(self, design: Design, machine: Machine, ports: Ports, latency: int) -> None:
        self._design, self._machine, self._ports, self._latency = design, machine, ports, latency

    def claims(self, specification: Machine | None) -> Iterator[Claim]:
        yield self._claim("steady", "a stalled output stays valid and unchanged", Study.steady)
        if self._design.one_at_a_time:
            statement = "a beat is taken only once the last answer has left, and gets one at most"
            yield self._claim("turns", statement, Study.takes_turns)
        elif self._design.independent:
            statement = "under any stalls, each beat gets its own answer, once and in order"
            yield self._claim("order", statement, Study.in_order)
            yield self._claim(
                "progress", "a ready sink soon makes the input ready", Study.progresses
            )
        else:
            statement = "the queue of results never overflows"
            yield self._claim("room", statement, lambda s: queue.QueueStudy(s).never_full())
            statement = "short of that, each result in the queue leaves it once and in order"
            yield self._claim("order", statement, lambda s: queue.QueueStudy(s).in_order())
        statement = "a run stalls the output, holds back the input and then delivers"
        yield self._claim("cover", statement, self._cover)
        if specification:
            yield from self._answers(specification)

    def _answers(self, specification: Machine) -> Iterator[Claim]:
        steps, stepwise = self._design.specification, list[Claim]()

        def attempt(study: Study, *, free: bool) -> None:
            answers = Answers(study, steps, specification, free=free)
            answers.on_time()
            if free and len(steps) > 1 and answers.by_steps():
                stepwise.extend(Claim(step.name, step.statement, "proved") for step in steps)
            else:
                answers.whole()

        def right(study: Study) -> None:
            try:
                attempt(study, free=True)
            except RefutedError:
                # The state that refutes it may be one that is never reached.
                attempt(study, free=False)
                raise UndecidedError("It holds after power-up, but not from every state") from None

        statement = steps[0].statement if len(steps) == 1 else "the steps of its specification"
        whole = self._claim("answer", f"for every input, on time: {statement}", right)
        yield from (*stepwise, whole)

    def _cover(self, study: Study) -> None:
        """The rules would hold of a core that never moved. So run this very model of it."""
        sink, source, design = study.sink, study.source, self._design
        handshake = [sink.valid, sink.ready, source.valid, source.ready]
        compiled = Compiled(self._machine, self._ports, [handshake])
        lanes = Lanes(compiled, 1, plan.design_bench(design, Emulator(compiled, False)).limits(0))
        count = _SOME_TURNS if design.one_at_a_time else 2 * design.lead + _FILLS_ANY_QUEUE
        beats = design.random_stimulus(np.random.default_rng(0), count).beats[:count]
        owed = design.run(design.initial_state(), beats)[1][OUTPUT]
        lanes.deal(beats, Traffic(sink_stall=0.9), [len(owed)], 1)
        seen = lanes.seen()[0].reshape(2, 2, 2, 2)
        goals = {"stalls the output": seen[0, 1], "delivers": seen[1, 1]}
        goals["holds back the input"] = seen[:, :, 0, 1]
        if missed := [goal for goal, marks in goals.items() if not marks.any()]:
            raise UndecidedError(f"No run was found that {' or '.join(missed)}")

    def _claim(self, name: str, statement: str, prove: Callable[[Study], None]) -> Claim:
        seconds = process.scaled(SECONDS)
        study = Study(self._machine, self._ports, self._latency, time.monotonic() + seconds)
        try:
            with progress.step(f"Proving the claim {name!r}"):
                prove(study)
        except UndecidedError as error:
            reason = str(error) or f"The solver did not finish within its limit of {seconds:g} s"
            return Claim(name, statement, "unproved", reason)
        except RefutedError as error:
            example = None if error.beat is None else self._ports.input.named_number(error.beat)
            return Claim(name, statement, "refuted", str(error), example)
        return Claim(name, statement, "proved")
