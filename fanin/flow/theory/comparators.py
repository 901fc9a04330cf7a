"""The study of COMPARISON: which circuits are built, and which of those are measured."""

from collections.abc import Iterator, Sequence

from fanin import progress
from fanin.errors import InputError
from fanin.flow.theory import verdicts
from fanin.flow.theory.measuring import measure_rows, tool_versions
from fanin.flow.theory.results import Row, Study
from fanin.fpga.families import Family
from fanin.golden.threshold import formulas
from fanin.golden.threshold.comparison import BASELINES, BOUNDED, check_bits, check_fan_in
from fanin.golden.threshold.propositions import WIDTHS, check_propositions
from fanin.hdl.threshold.comparator import SYNTHESISED, ComparatorDesign
from fanin.hdl.threshold.gates import check_form

FAN_INS = tuple(range(4, 21))
MAX_FAN_IN = 64
MAX_POINTS = 2000

# What the default sweep has time to measure. At one width it measures more.
_MEASURED_WIDTHS = (16, 32, 64, 256)
_MEASURED_FAN_INS = (4, 5, 6, 7, 8, 10)
_FULL_WIDTH, _FULL_FAN_INS = 32, (9, 12, 16, 20)
_FLATTENED_WIDTHS = (32, 64)
# Here only the synthesiser's circuits and their usual best rival are measured.
_CONTEST_WIDTHS = (8, 128)
# Its connections grow as the square of the width.
_WIDEST_SRK = 128


def study(
    widths: Sequence[int] | None,
    fan_ins: Sequence[int] | None,
    families: Sequence[Family],
    form: str,
    seed: int,
    scheduler: str | None,
) -> Study:
    """Every width and fan-in that is given is measured. Of the defaults, a subset is."""
    points = len(widths or WIDTHS) * len(fan_ins or FAN_INS)
    if points > MAX_POINTS:
        raise InputError(f"A sweep has at most {MAX_POINTS:,} widths × fan-ins, not {points:,}")
    for bits in widths or ():
        check_bits(bits)
    for fan_in in fan_ins or FAN_INS:
        check_fan_in(fan_in)
        if fan_in > MAX_FAN_IN:
            raise InputError(f"A sweep takes fan-ins up to {MAX_FAN_IN}, not {fan_in}")
        check_form(form, fan_in)

    measured_widths = widths or _MEASURED_WIDTHS
    full_width = min(measured_widths, key=lambda bits: abs(bits - _FULL_WIDTH))
    least_fan_in = min((size for size in fan_ins or FAN_INS if size > 3), default=3)

    def is_measured(design: ComparatorDesign) -> bool:
        full = design.bits == full_width
        rival = design.circuit == "lookahead" and design.fan_in == least_fan_in
        contestant = rival or design.circuit in SYNTHESISED
        if design.bits not in measured_widths:
            return contestant and design.bits in _CONTEST_WIDTHS
        if design.circuit == "tree":
            return bool(fan_ins) or design.fan_in in _MEASURED_FAN_INS + _FULL_FAN_INS * full
        if design.circuit in BOUNDED:
            return contestant or (full and design.fan_in == least_fan_in)
        return (
            contestant
            or design.circuit == "wide"
            or (full and (design.circuit != "srk" or design.bits <= _WIDEST_SRK))
        )

    rows: list[Row] = []
    chosen: dict[int, ComparatorDesign] = {}
    twins: dict[object, ComparatorDesign] = {}
    with progress.step("Building the circuits", len(widths or WIDTHS)) as advance:
        for bits in widths or WIDTHS:
            for design in _designs(bits, fan_ins or FAN_INS, form):
                if families and is_measured(design):
                    same = design.network, design.form, SYNTHESISED.get(design.circuit)
                    chosen[len(rows)] = twins.setdefault(same, design)
                rows.append(_row(design))
            advance(1)
    done, not_measured = measure_rows(
        rows, chosen, families, seed, scheduler, flattened=widths or _FLATTENED_WIDTHS
    )

    names = tuple(family.name for family in families)
    best = verdicts.best_fan_ins(done)
    kept = {
        f"on {name}": sizes for name in names if (sizes := verdicts.best_of_any_fan_in(done, name))
    }
    with progress.step("Testing the propositions"):
        propositions = check_propositions(kept)
    against = verdicts.against(done, names)
    found = tuple(verdicts.verdicts(done, families))
    tools = tool_versions(families)
    return Study(
        "comparator", names, seed, found, propositions, best, against, done, not_measured, tools
    )


def _designs(bits: int, fan_ins: Sequence[int], form: str) -> Iterator[ComparatorDesign]:
    """The ``form`` is that of the trees. A baseline's gates may be too wide for a table."""
    for circuit in BOUNDED:
        for fan_in in fan_ins:
            yield ComparatorDesign(
                bits=bits, fan_in=fan_in, circuit=circuit, form=form, logic_depth=None
            )
    for circuit in (*BASELINES, *SYNTHESISED):
        yield ComparatorDesign(bits=bits, circuit=circuit, logic_depth=None)


def _row(design: ComparatorDesign) -> Row:
    bits, fan_in, cost = design.bits, design.fan_in, design.network.cost
    if design.circuit in SYNTHESISED:
        return Row(design.circuit, bits, None, None)
    if design.circuit != "tree" or fan_in is None:
        return Row(design.circuit, bits, fan_in or cost.largest_fan_in, cost)
    estimates = formulas.smooth(bits, fan_in), formulas.with_ceilings(bits, fan_in)
    return Row("tree", bits, fan_in, cost, *estimates)
