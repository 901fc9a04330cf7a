"""A column of cells, read as numbers or as words."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from fanin.data.table import Cells, Mask, Table, quoted
from fanin.errors import InputError

#: Marks that mean "no value" in any column, in lower case.
MISSING = frozenset(
    {"", "?", "nan", "n/a", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
#: Among words these are values like any other: North America, no treatment, a negative result.
MISSING_NUMBER = MISSING | {"na", "n.a.", "none", "null", "missing", "-", "--", "–", "—", "."}
MISSING_NUMBER |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "nan")}

_GAPS = " '\u2019\u00a0\u202f"
_THOUSANDS = {".": "," + _GAPS, ",": "." + _GAPS}
#: A number with each decimal mark, in the syntax that Python and Arrow's RE2 share.
_NUMBER = {
    mark: rf"^[-+−]?(([0-9]+|[1-9][0-9]{{0,2}}([{gaps}][0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$"
    for mark, gaps in _THOUSANDS.items()
}
_POINT, _COMMA = re.compile(_NUMBER["."]), re.compile(_NUMBER[","])
# Not 007 or 2E5, which are more often codes than numbers.
_PLAIN = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(\.0*|\.[0-9]+[eE][-+][01][0-9])?")


@dataclass(frozen=True, eq=False)
class Numbers:
    """``values`` is finite where a cell is a number. ``stray`` cells are not marks of a gap."""

    values: NDArray[np.float64]
    stray: Mask

    @property
    def valid(self) -> Mask:
        return np.isfinite(self.values)

    @property
    def missing(self) -> Mask:
        return ~(self.valid | self.stray)


@dataclass(frozen=True, eq=False)
class Words:
    """Cell ``i`` says ``words[codes[i]]``. A missing cell says ""."""

    words: list[str]
    codes: NDArray[np.intp]

    @property
    def missing(self) -> Mask:
        return np.array([not word for word in self.words], dtype=bool)[self.codes]

    def counts(self, rows: Mask) -> dict[str, int]:
        """How often each word occurs in ``rows``."""
        counts: dict[str, int] = {}
        tally = np.bincount(self.codes[rows], minlength=len(self.words)).tolist()
        for word, count in zip(self.words, tally, strict=True):
            if count:
                counts[word] = counts.get(word, 0) + count
        return counts


def is_number(text: str) -> bool:
    return bool(_POINT.match(text) or _COMMA.match(text))


def decimal_mark(sample: Iterable[str]) -> str | None:
    """The decimal mark, if some cells can be read with only that one and none says otherwise."""
    fits = {(bool(_POINT.match(text)), bool(_COMMA.match(text))) for text in sample}
    point, comma = (True, False) in fits, (False, True) in fits
    return None if point == comma else "." if point else ","


def cell_text(table: Table, row: int, column: int) -> str:
    return str(table.columns[column][row]).strip()


def not_a_number(table: Table, row: int, column: int) -> InputError:
    return table.error(
        f"{table.place(row, column)} holds {quoted(cell_text(table, row, column))}, which is not "
        "a plain number. Correct it; units and symbols belong in the header."
    )


def read_numbers(table: Table, column: int) -> Numbers:
    """Each cell as the nearest float64. True and false are 1 and 0."""
    cells = table.columns[column]
    no_strays = np.zeros(len(cells), dtype=bool)
    if isinstance(cells, np.ndarray):
        return Numbers(cells.astype(np.float64, copy=False), no_strays)

    import pyarrow as pa
    import pyarrow.compute as pc

    if table.decimal != ",":
        with suppress(pa.ArrowInvalid):
            # Arrow goes on to the end after a failure, so a column of words is found out first.
            cells[:16].cast(pa.float64())
            return Numbers(cells.cast(pa.float64()).to_numpy(), no_strays)

    encoded = cells.dictionary_encode()
    codes = encoded.indices.to_numpy()
    text = pc.utf8_lower(pc.utf8_trim_whitespace(encoded.dictionary))
    fits = {mark: as_mask(pc.match_substring_regex(text, _NUMBER[mark])) for mark in ".,"}
    lead = int(fits["."][codes].sum()) - int(fits[","][codes].sum())
    mark = "." if lead > 0 else "," if lead < 0 else table.decimal or "."
    if lead == 0 and table.decimal is None:
        doubtful = (fits["."] & fits[","] & as_mask(pc.match_substring(text, ",")))[codes]
        if doubtful.any():
            row = int(doubtful.argmax())
            raise table.error(
                f"{table.place(row, column)} holds {quoted(cell_text(table, row, column))}, where "
                "the comma could mark decimals or thousands. Save the numbers with a decimal "
                "point and no thousands separators."
            )
    plain = pc.replace_substring_regex(text.filter(fits[mark]), f"[{_THOUSANDS[mark]}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    values = np.full(len(text), np.nan)
    values[fits[mark]] = plain.cast(pa.float64()).to_numpy()
    stray = ~fits[mark] & ~as_mask(pc.is_in(text, pa.array(list(MISSING_NUMBER))))
    for value, word in enumerate(("false", "true")):
        said = as_mask(pc.equal(text, word))
        values[said], stray[said] = value, False
    return Numbers(values[codes], stray[codes])


def read_words(table: Table, column: int) -> Words:
    """Each cell as text, spelt alike whatever the format: 3, "3" and 3.0 are all "3"."""
    cells = table.columns[column]
    if isinstance(cells, np.ndarray):
        distinct, codes = np.unique(cells, return_inverse=True)
        texts = [str(value) if np.isfinite(value) else "" for value in distinct]
    else:
        encoded = cells.dictionary_encode()
        texts, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    return Words([_spell(text, table.decimal) for text in texts], codes.astype(np.intp))


def _spell(text: str, decimal: str | None) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if decimal == "," and "." not in text and _COMMA.match(text):
        text = text.replace(",", ".")
    if _PLAIN.fullmatch(text):
        value = Decimal(text)
        return str(int(value)) if value == int(value) else repr(float(value))
    return "" if text.lower() in MISSING else text


def folded(text: str) -> str:
    """``text`` without the differences that a reader would not see or would not mind."""
    return unicodedata.normalize("NFKC", " ".join(text.split())).casefold().removesuffix(".")


def as_mask(booleans: Cells) -> Mask:
    return np.asarray(booleans.to_numpy(zero_copy_only=False), dtype=bool)
