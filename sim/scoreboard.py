"""The rules by which a block passes or fails."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fanin.hdl.design import OUTPUT, Expectation, Ports, Stimulus
from fanin.sim.engine import FULL_RATE, Outcome, Traffic

_MOST_SHOWN = 24


@dataclass(frozen=True)
class Failure:
    """The first thing that went wrong. ``vector`` counts output beats from the start of the run."""

    reason: str
    aim: str | None = None
    block: int = 0
    cycle: int = 0
    vector: int | None = None
    input: Mapping[str, float] = field(default_factory=dict)
    expected: Mapping[str, float] = field(default_factory=dict)
    got: Mapping[str, float] = field(default_factory=dict)
    waveform: str | None = None
    #: A command that repeats the run.
    command: str | None = None

    def __str__(self) -> str:
        lines = [f"{self.reason}."]
        if self.aim is not None:
            where = "" if self.vector is None else f"vector {self.vector}, "
            lines.append(f"  at:       {where}cycle {self.cycle} (stimuli: {self.aim})")
        for title, values in ("input", self.input), ("expected", self.expected), ("got", self.got):
            if values:
                shown = [f"{name}={value}" for name, value in values.items()][:_MOST_SHOWN]
                more = len(values) - len(shown)
                rest = f" and {more} more (--json has all)" if more else ""
                lines.append(f"  {title + ':':9} {', '.join(shown)}{rest}")
        if self.waveform:
            lines.append(f"  waveform: {self.waveform}")
        if self.command:
            lines.append(f"  repeat:   {self.command}")
        return "\n".join(lines)


class Scoreboard:
    """Running totals, and the first failure. ``timing`` is the declared latency and interval.

    ``titles`` name the exact model and the floating-point one.
    """

    def __init__(
        self, ports: Ports, timing: tuple[int | None, int | None] | None, titles: tuple[str, str]
    ) -> None:
        self._ports, self._timing, self._titles, self._blocks = ports, timing, titles, 0
        self.latency: int | None = None
        # False from a block that gave nothing, and so left its beats inside, until a reset.
        self._fresh = True
        self.sent = self.received = self.compared = self.resets = 0
        self.mismatches = self.golden_compared = self.golden_mismatches = 0
        self.failure: Failure | None = None
        #: By aim, the values that equalled a free-running model's, and all that were compared.
        self.free_running: dict[str, tuple[int, int]] = {}

    def check(
        self, aim: str, stimulus: Stimulus, traffic: Traffic, wanted: Expectation, outcome: Outcome
    ) -> None:
        failures = [
            *self._check_values(stimulus, wanted, outcome),
            *self.check_flow(stimulus, traffic, wanted, outcome),
        ]
        if failures:
            first = min(failures, key=lambda failure: failure.cycle)
            self.failure = replace(first, aim=aim, block=self._blocks)
        self._blocks += 1
        if traffic.then_reset:
            self.resets += 1
            return
        received = len(outcome.beats[OUTPUT])
        compared = min(received, len(wanted.exact[OUTPUT]))
        self.sent += outcome.sent
        self.received += received
        self.compared += compared
        self.golden_compared += compared if OUTPUT in wanted.golden else 0
        free = wanted.golden[OUTPUT].free_running if OUTPUT in wanted.golden else None
        if free is not None and not failures:
            got = self._ports.output.unpack(outcome.beats[OUTPUT])[:, : free.shape[1]]
            equal, count = self.free_running.get(aim, (0, 0))
            self.free_running[aim] = equal + int((got == free).sum()), count + free.size

    def _check_values(
        self, stimulus: Stimulus, wanted: Expectation, outcome: Outcome
    ) -> Iterator[Failure]:
        """Both claims: equal to the integer design, and within bounds of the golden model."""
        unequal, astray = set[int](), set[int]()
        for name, stream in self._ports.watched.items():
            exact = wanted.exact[name]
            got = outcome.beats[name][: len(exact)]
            found: list[tuple[int, str, Mapping[str, float], Mapping[str, float]]] = []
            if wanted.bit_for_bit and not np.array_equal(got, exact[: len(got)]):
                bad = np.flatnonzero((got != exact[: len(got)]).any(axis=1))
                unequal.update(bad.tolist())
                codes = stream.named(exact[bad[0]]), stream.named(got[bad[0]])
                found.append((bad[0], self._titles[0], *codes))
            if name in wanted.golden:
                golden, values = wanted.golden[name], stream.values(got)
                bound = np.broadcast_to(golden.bound, golden.values.shape)[: len(got)]
                # Written so that a NaN in the model fails.
                within = np.abs(values - golden.values[: len(got)]) <= bound
                if not within.all():
                    bad = np.flatnonzero(~within.all(axis=1))
                    astray.update(bad.tolist())
                    names = [part.name for part in stream.fields]
                    pair = (rows[bad[0]].tolist() for rows in (golden.values, values))
                    expected, seen = (dict(zip(names, row, strict=True)) for row in pair)
                    found.append((bad[0], self._titles[1], expected, seen))
            for index, model, expected, seen in found:  # type: ignore[assignment]
                differing = [key for key in expected if expected[key] != seen[key]]
                one_for_one = len(exact) == len(stimulus.beats)
                yield Failure(
                    f"{_title(name)} differs from the {model}"
                    + ("" if differing else " in its padding bits"),
                    cycle=int(outcome.times[name][index]),
                    vector=self.received + int(index),
                    input=self._ports.input.named(stimulus.beats[index]) if one_for_one else {},
                    expected={key: expected[key] for key in differing},
                    got={key: seen[key] for key in differing},
                )
        self.mismatches += len(unequal)
        self.golden_mismatches += len(astray)

    def check_flow(
        self, stimulus: Stimulus, traffic: Traffic, wanted: Expectation, outcome: Outcome
    ) -> Iterator[Failure]:
        """Nothing lost, added, changed while stalled, or late."""
        if outcome.fault:
            yield Failure(outcome.fault, cycle=outcome.last_active)
        if outcome.unsteady_at:
            reason = "The output changed or was withdrawn while the sink stalled"
            yield Failure(reason, cycle=outcome.unsteady_at)
        surplus = [n for n, beats in outcome.beats.items() if len(beats) > len(wanted.exact[n])]
        for name in surplus:
            reason = f"{_title(name)} gave a surplus beat after {len(wanted.exact[name])} expected"
            yield Failure(reason, cycle=int(outcome.times[name][-1]))
        if surplus:
            return
        # These come after any wrong beat, which says more.
        end = outcome.last_active + 1
        if outcome.sent < len(stimulus.beats):
            reason = f"The core took {outcome.sent} of {len(stimulus.beats)} beats, and then hung"
            yield Failure(reason, cycle=end)
        for name, beats in outcome.beats.items():
            if len(beats) < len(wanted.exact[name]) and not traffic.then_reset:
                reason = f"{_title(name)} gave {len(beats)} of {len(wanted.exact[name])} beats"
                yield Failure(f"{reason}, and then none within the cycle limit", cycle=end)
        fresh = self._fresh
        self._fresh = traffic.then_reset or (fresh and len(outcome.times[OUTPUT]) > 0)
        if traffic != FULL_RATE or not len(outcome.times[OUTPUT]):
            return
        # A later block may begin in mid-frame, and a slow command has a latency of its own.
        first = fresh and self.latency is None and (stimulus.cycles or 0) <= len(stimulus.beats)
        if first:
            self.latency = int(outcome.times[OUTPUT][0]) - outcome.first_taken
        if self._timing:
            latency, interval = self._timing
            if first and latency not in (None, self.latency):
                yield Failure(f"The latency is {self.latency} cycles, not {latency}", cycle=end)
            cycles = outcome.last_taken - outcome.first_taken + 1
            if interval and cycles > (stimulus.cycles or interval * outcome.sent):
                allowed = stimulus.cycles or f"{interval} each"
                reason = f"{outcome.sent} beats took {cycles} cycles, not {allowed}"
                yield Failure(reason, cycle=end)


def _title(stream: str) -> str:
    return "The output" if stream == OUTPUT else f"The probe {stream!r}"
