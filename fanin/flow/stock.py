"""What the cache holds, and emptying it."""

from dataclasses import dataclass

from fanin.errors import InputError, counted
from fanin.flow.render import Line
from fanin.tools import cache as store
from fanin.tools import verilator


@dataclass(frozen=True)
class Shelf:
    """The entries of one sort, such as ``builds/netlist``, and the bytes in their files."""

    name: str
    entries: int
    size: int


@dataclass(frozen=True)
class Stock:
    """What is in the cache at ``folder``. ``freed`` is the bytes that were just removed."""

    folder: str
    shelves: tuple[Shelf, ...]
    freed: int

    def lines(self) -> list[Line]:
        held = [(s.name, f"{s.size / 1e6:8,.1f} MB in {s.entries:,}") for s in self.shelves]
        total = sum(shelf.size for shelf in self.shelves)
        entries = counted(sum(shelf.entries for shelf in self.shelves), "folder")
        freed = [("Freed", f"{self.freed / 1e6:8,.1f} MB")] * bool(self.freed)
        return [*held, ("In all", f"{total / 1e6:8,.1f} MB in {entries} of {self.folder}"), *freed]


def cache(*, clear: bool = False, tools: bool = False) -> Stock:
    """List the cache. With ``clear``, first empty it, of the ``tools`` too if asked.

    Only what fanin made is touched. A run that is under way may fail, and can be started again.
    """
    if tools and not clear:
        raise InputError("--tools says what to clear, so add --clear")
    freed, sizes = 0, dict[str, list[int]]()
    for name, folder in store.entries():
        size = store.size(folder)
        if clear and (tools or not name.startswith("tools/")):
            store.remove(folder)
            freed += size
        else:
            sizes.setdefault(name, []).append(size)
    if tools:
        verilator.forget()
    shelves = tuple(Shelf(name, len(each), sum(each)) for name, each in sizes.items())
    return Stock(str(store.root()), shelves, freed)
