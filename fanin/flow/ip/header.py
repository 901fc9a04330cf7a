"""The C header, which packs samples and unpacks replies as the manifest says."""

import re
from typing import Any

from fanin.flow.ip.core import NamedCore


def text(core: NamedCore) -> str:
    manifest = core.manifest
    features = {feature: index for index, feature in enumerate(core.design.features)}
    fields: list[dict[str, Any]] = [
        *(field | {"index": features[field["name"]]} for field in manifest["inputs"])
    ]

    def add(group: list[dict[str, Any]]) -> tuple[int, int]:
        """Where ``group`` starts in the one table of fields, and its length."""
        fields.extend(field | {"index": index} for index, field in enumerate(group))
        return len(fields) - len(group), len(group)

    answer = add(manifest["outputs"])
    commands = {
        name: (
            manifest["commands"][name],
            *add(details["inputs"]),
            *(add(details["outputs"]) if details["outputs"] else answer),
        )
        for name, details in manifest.get("command_details", {}).items()
    }
    return core.render("header.h", fields=fields, commands=commands, string=_string)


def _string(value: object) -> str:
    """A literal in UTF-8. Octal escapes end after three digits, and leave no trigraph."""
    raw = str(value).encode(errors="backslashreplace")
    escaped = re.sub(rb"[^\w ()+,.:=-]", lambda byte: b"\\%03o" % byte[0][0], raw)
    return f'"{escaped.decode()}"'
