"""Write api.md from the signatures and docstrings of fanin's public names."""

import ast
import dataclasses
import inspect
import re
import sys
import textwrap
import typing
from annotationlib import Format
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

import fanin
from fanin import errors

PAGE = Path(__file__).with_name("api.md")

HEAD = """\
# Python reference

Every public name of `fanin`. `python docs/make_api.py` writes this page from the code, and `help()`
has each docstring in full. [commands.md](commands.md) sets the calls beside the command line.

[Calls](#calls) · [Estimators](#estimators) · [Models and results](#models-and-results) ·
[Errors](#errors)

A `model` is a `Model` or the path of a `.fanin` file. `data` and `test` are any [source](data.md).
"""

#: These have pages of their own, or are no part of what a result tells.
OPAQUE = {"Design", "Index", "Schema"}


def prose(text: str) -> str:
    """A docstring's text as one line of Markdown."""
    return re.sub(r":\w+:(?=`)", "", " ".join(text.split())).replace("``", "`")


def summary(thing: Any, paragraphs: int | None = 1) -> str:
    """From the source, since Python gives a dataclass with no docstring its signature as one."""
    return prose(" ".join((ast.get_docstring(syntax(thing)) or "").split("\n\n")[:paragraphs]))


@cache
def syntax(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def call(name: str, function: Any) -> str:
    """Defaults are values, and the result's type is as written, so no Python prints another."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    bare = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    returns = ast.unparse(syntax(function).returns).strip("'")
    return f"{name}{inspect.Signature(bare)} -> {returns}"


def table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head, body = list(head), [[cell.replace("|", r"\|") for cell in row] for row in rows]
    lines = (f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *body])
    return "\n".join(lines) if body else ""


def lineage(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith("fanin.")]


def members(cls: type) -> dict[str, tuple[str, Any]]:
    """Each public method and property: how it is used, and its function."""
    found = {}
    for base in reversed(lineage(cls)):
        for name, member in vars(base).items():
            if name.startswith("_"):
                continue
            if isinstance(member, property | cached_property):
                found[name] = name, getattr(member, "fget", None) or member.func
            elif inspect.isfunction(function := getattr(member, "__func__", member)):
                found[name] = call(name, function), function
    return dict(sorted(found.items()))


def section(cls: type, title: str) -> dict[str, str]:
    """The entries under a NumPy-style heading of the class's own docstring."""
    doc = ast.get_docstring(syntax(cls)) or ""
    found = re.search(rf"^{title}\n-+\n(.*?)(?=\n\n|\Z)", doc, re.M | re.S)
    entries = {}
    for entry in re.split(r"\n(?=\S)", found[1]) if found else ():
        first, _, rest = entry.partition("\n")
        names, _, kind = first.partition(" : ")
        entries[names] = prose(". ".join(filter(None, [kind, rest])))
    return entries


def described(cls: type, title: str) -> dict[str, tuple[type, str]]:
    """Each name under that heading: the nearest class that describes it, and what it says."""
    return {
        name: (base, text)
        for base in reversed(lineage(cls))
        for names, text in section(base, title).items()
        for name in names.split(", ")
    }


def estimator(cls: type, told: dict[tuple[type, str, str], str]) -> Iterator[str]:
    """``told`` has the estimator under which each inherited parameter was first described."""
    texts, own = described(cls, "Parameters"), []
    shared: dict[str, list[str]] = {}
    for name, parameter in inspect.signature(cls).parameters.items():
        owner, text = texts.get(name, (cls, ""))
        first = told.setdefault((owner, name, repr(parameter.default)), cls.__name__)
        if first == cls.__name__:
            own.append((f"`{name}`", f"`{parameter.default!r}`", text))
        else:
            shared.setdefault(first, []).append(f"`{name}`")
    yield f"### {cls.__name__}"
    fitted = section(cls, "Attributes")
    # What the lists leave out is told by the second paragraph.
    listed = fitted and all(text for _, _, text in own)
    yield summary(cls, paragraphs=1 if listed else 2)
    yield table(["Parameter", "Default", "Meaning"], own)
    for first, names in shared.items():
        yield f"As in [{first}](#{first.lower()}): {', '.join(names)}."
    yield table(["Once fitted", "Holds"], ((f"`{name}`", text) for name, text in fitted.items()))
    methods = (use.partition(" -> ")[0] for use, _ in members(cls).values() if "(" in use)
    yield f"Methods: {', '.join(f'`{method}`' for method in methods)}."


def fields(cls: type) -> Iterator[tuple[str, ast.expr, str, type]]:
    """Each public field, its annotation, the ``#:`` comment above it, and the class it is of."""
    for base in reversed(lineage(cls)):
        declared = dataclasses.fields(base) if dataclasses.is_dataclass(base) else ()
        names = {each.name for each in declared}
        for node in syntax(base).body:
            if isinstance(node, ast.AnnAssign) and (name := node.target.id) in names:
                above = re.search(rf"((?: *#: .*\n)*) +{name}: ", inspect.getsource(base))[1]
                if not name.startswith("_"):
                    yield name, node.annotation, prose(above.replace("#: ", "")), base


def classes_in(annotation: ast.expr, home: Any) -> Iterator[type]:
    """The classes of fanin's that an annotation of ``home`` names, itself or through an alias."""
    known = vars(sys.modules[home.__module__])
    for word in re.findall(r"\w+", ast.unparse(annotation)):
        named = known.get(word)
        for each in typing.get_args(named) or [named]:
            if inspect.isclass(each) and lineage(each) and each.__name__ not in OPAQUE:
                yield each


def spelt(annotation: ast.expr, home: Any) -> str:
    """As written, but with an alias for several classes replaced by them."""

    def expanded(word: re.Match[str]) -> str:
        classes = classes_in(ast.Name(word[0]), home)
        return " | ".join(each.__name__ for each in classes) or word[0]

    return re.sub(r"\w+", expanded, ast.unparse(annotation))


def results(roots: Iterable[type]) -> Iterator[str]:
    """Each of ``roots``, and then every class that their fields lead to."""
    queue = list(dict.fromkeys(roots))
    for cls in queue:
        own = list(fields(cls))
        for _, annotation, _, base in own:
            queue += [each for each in classes_in(annotation, base) if each not in queue]
        yield f"### {cls.__name__}"
        module = "fanin" if cls.__name__ in fanin.__all__ else cls.__module__
        yield f"In `{module}`. {summary(cls, None)}".strip()
        notes = {f"{name}: {spelt(kind, base)}": note for name, kind, note, base in own}
        notes |= {use: summary(function) for use, function in members(cls).values()}
        plain = ", ".join(f"`{use}`" for use, note in notes.items() if not note)
        noted = (f"`{use}`. {note}" for use, note in notes.items() if note)
        yield "\n".join(f"- {item}" for item in (plain, *noted) if item)


def blocks() -> Iterator[str]:
    public = {name: getattr(fanin, name) for name in sorted(fanin.__all__)}
    calls = {name: each for name, each in public.items() if inspect.isfunction(each)}
    classes = [each for name, each in public.items() if name not in calls]
    yield HEAD.strip()

    yield "## Calls"
    for name, function in calls.items():
        whole = call(f"fanin.{name}", function).replace(" -> ", "\0->\0")
        signature = textwrap.fill(whole, 96, subsequent_indent="    ").replace("\0", " ")
        yield f"### {name}\n\n```text\n{signature}\n```\n\n{summary(function)}"

    yield "## Estimators"
    yield "They follow scikit-learn's conventions. `Model.from_estimator` or `convert` lowers one."
    told: dict[tuple[type, str, str], str] = {}
    estimators = [cls for cls in classes if issubclass(cls, BaseEstimator)]
    yield " · ".join(f"[{cls.__name__}](#{cls.__name__.lower()})" for cls in estimators)
    # Within a family the one with the fewest parameters comes first, for the others to refer to.
    estimators.sort(key=lambda cls: (cls.__module__.split(".")[2], len(cls().get_params())))
    for cls in estimators:
        yield from estimator(cls, told)

    yield "## Models and results"
    yield "A `Design` follows [the contract](architecture.md#the-contract)."
    plain = [cls for cls in classes if not issubclass(cls, BaseEstimator | Exception)]
    returned = [cls for each in calls.values() for cls in classes_in(syntax(each).returns, each)]
    yield from results([*plain, *returned])

    yield "## Errors"
    yield "They are in `fanin.errors`. The status is the command line's."
    raised = [each for each in vars(errors).values() if inspect.isclass(each) and lineage(each)]
    yield table(
        ["Error", "Is a", "Status", "Meaning"],
        (
            (
                f"`{cls.__name__}`",
                ", ".join(f"`{base.__name__}`" for base in cls.__bases__),
                str(cls.status),
                summary(cls),
            )
            for cls in raised
        ),
    )


def page() -> str:
    return "\n\n".join(filter(None, blocks())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
