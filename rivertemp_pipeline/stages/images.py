"""Turns a function that draws a figure into a stage's PNG and SVG files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from rivertemp_pipeline.engine.stage import Product, Target, Workspace
from rivertemp_pipeline.lake.versions import code_version

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Drawing:
    """Both files come from one drawing of the figure."""

    draw: "partial[Figure]"
    simulated: bool

    @cached_property
    def files(self) -> dict[str, bytes]:
        from rivertemp_pipeline.publishing.figures.style import render

        return render(self.draw, self.simulated)


def images(
    workspace: Workspace,
    *parts: str,
    draw: "partial[Figure]",
    inputs: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    code: Sequence[str] = (),
) -> list[Target]:
    """The targets at `workspace.path(*parts)`. `draw` is a partial of a module-level function."""
    drawing = Drawing(draw, workspace.study.simulated)
    # A target's code version starts from this module, where `make` lies, so the caller's is added here.
    own = {"simulated": drawing.simulated, "drawn_by": code_version(draw.func.__module__)}
    return [
        Target(
            workspace.path(*parts, suffix=suffix),
            partial(_image, drawing, suffix),
            inputs,
            {**(settings or {}), **own},
            ["publishing.figures.style", *code],
        )
        for suffix in (".png", ".svg")
    ]


def _image(drawing: Drawing, suffix: str) -> Product:
    return Product(drawing.files[suffix])
