"""Sparse codes of fixed weight, for attributes and for records.

Saved matrices depend on every detail here, so the codes come from a standard hash and from no
library's random numbers.
"""

import hashlib
import re
import struct
import unicodedata
from decimal import Context, Decimal

# Not 007, which is more often a code than a number.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]{1,4})?")
# ISO 8601. Each library prints a time with its own separator and number of places.
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(?:(:\d\d)(\.\d+)?)?(z|[-+]\d\d:\d\d)?")


def comparable(cell: str) -> str:
    """The same text for cells that match: in any case or spacing, and 5.10 as 5.1.

    A date is the same as its midnight.
    """
    text = unicodedata.normalize("NFKC", " ".join(cell.split())).casefold()
    if moment := _MOMENT.fullmatch(text):
        day, minute, second, fraction, zone = moment.groups("")
        time = minute + (second or ":00") + fraction.rstrip("0").rstrip(".")
        return f"{day} {time}{zone.replace('z', '+00:00')}".removesuffix(" 00:00:00")
    if not _NUMBER.fullmatch(text):
        return text
    number = Decimal(text)
    return str(number.normalize(Context(prec=len(text)))).lower() if number else "0"


def sparse_code(name: str, size: int, weight: int) -> list[int]:
    """``weight`` different numbers below ``size``, in order, that depend only on ``name``.

    This is Floyd's sampling, on the words of SHAKE-128.
    """
    digest = hashlib.shake_128(name.encode(errors="backslashreplace")).digest(8 * weight)
    chosen = set[int]()
    for top, word in enumerate(struct.unpack(f"<{weight}Q", digest), size - weight):
        pick = word % (top + 1)
        chosen.add(top if pick in chosen else pick)
    return sorted(chosen)
