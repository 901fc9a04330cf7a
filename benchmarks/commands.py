"""Wall time of whole commands, from data to bitstream."""

from collections.abc import Iterator

from benchmarks.datasets import LETTER, MNIST
from benchmarks.measure import Cost, Workspace
from fanin import load


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    def row(what: str, cost: Cost) -> dict[str, str]:
        return {"What": what, "Time": f"{cost.seconds:.2f} s", "Memory": f"{cost.gigabytes:.2f} GB"}

    fanin, digits = workspace.fanin, ["run", "digits", "--board", "icebreaker", "-o", "digits"]
    yield row("`fanin --help`", fanin("--help"))
    yield row("`fanin run digits --board icebreaker`", fanin(*digits))
    yield row("The same, with numba's first compile", fanin(*digits, first_run=True))
    call = "import fanin; fanin.run('digits', 'digits', board='icebreaker')"
    yield row("The same, from Python", workspace.python("-c", call))
    model = "digits/model.fanin"
    yield row("`fanin predict` on digits", fanin("predict", model, "digits"))
    yield row("`fanin verify` on digits", fanin("verify", model))
    for bits in (8, 1024):
        made = ["new", "comparator", "--bits", bits, "-o", "greater.fanin"]
        yield row(f"`fanin new comparator --bits {bits}`", fanin(*made))
        yield row("`fanin verify --formal` on it", fanin("verify", "greater.fanin", "--formal"))
    for study in (
        "new comparator --bits 64 --fan-in auto",
        "sweep digits --luts 100,300,1000",
        "theory --family none",
        "theory",
        "theory --kind lut digits",
        "theory --kind pcnn",
    ):
        yield row(f"`fanin {study}`", fanin(*study.split(), "-o", study.partition(" ")[0]))
    for data, options in (
        (LETTER, "--kind boxes --board ulx3s-25f"),
        (LETTER, "--luts 4000 --board ulx3s-25f"),
        (MNIST, "--board icebreaker"),
    ):
        train, test = data.files(workspace.data)
        cost = fanin("run", train, "--test", test, *options.split(), "-o", data.name)
        accuracy = load(workspace.folder / data.name / "model.fanin").evaluation.accuracy
        yield row(f"`fanin run` on {data.name}, `{options}`: {accuracy:.2%}", cost)
