"""What each file that goes with a core is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fanin.flow import render
from fanin.flow.export import MARK
from fanin.flow.folder import companions
from fanin.flow.manifest import manifest
from fanin.hdl.design import Design
from fanin.model import Model


@dataclass(frozen=True, eq=False)
class NamedCore:
    """``design`` is a variant of ``model``, and ``name`` its top module."""

    model: Model
    design: Design
    name: str

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return manifest(self.model, self.design, self.name)

    def beats(self, port: str) -> int:
        """How many a sample takes on the ``input``, or a reply on the ``output``."""
        return int(self.manifest.get("bus", {}).get(f"{port}_beats", 1))

    def render(self, template: str, **values: Any) -> str:
        text = render.page(
            f"ip/{template}.jinja",
            core=self,
            name=self.name,
            design=self.design,
            manifest=self.manifest,
            files=companions(self.name),
            mark=MARK,
            **values,
        )
        return text.rstrip() + "\n"
