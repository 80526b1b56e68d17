"""The look that every figure shares, and its rendering to PNG and SVG. Importing this loads matplotlib."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from rivertemp_pipeline.publishing.colours import BLUE, FAINT, GREY, INK, PALETTE, RED
from rivertemp_pipeline.publishing.names import capital, model_name

__all__ = ["BLUE", "FAINT", "GREY", "INK", "PALETTE", "RED"]  # with the functions below

MODELS = ("lstm", "xlstm", "ridge", "pinn_lstm", "air2stream", "pinn_lstm_no_physics", "ensemble")
MODEL_COLOURS = {"persistence": GREY} | dict(zip(MODELS, PALETTE, strict=False))
MODEL_COLOURS |= {capital(model_name(model)): colour for model, colour in MODEL_COLOURS.items()}
WIDTH_INCHES = 9.0
SCREEN_DPI = 130
MOST_ROWS = 100
LINE_CHARACTERS = 110  # that fit across a figure

STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # a set place spares measuring each title
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "rivertemp",  # the ids in an SVG are random without one
    "text.color": INK,
    "text.parse_math": False,  # a "$" in a user's label is a dollar sign
    "xtick.color": INK,
    "xtick.major.size": 0,
    "ytick.color": INK,
    "ytick.major.size": 0,
}


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.2, sharex: bool = False, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the report's page and `height` inches tall, with its axes row by row."""
    figure = Figure((WIDTH_INCHES, height), layout="tight")
    return figure, list(figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).flat)


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name. A model keeps its own in every figure."""
    distinct = list(dict.fromkeys(names))
    taken = {MODEL_COLOURS.get(name) for name in distinct}
    free = [colour for colour in PALETTE if colour not in taken]
    others = [name for name in distinct if name not in MODEL_COLOURS]
    return {name: MODEL_COLOURS.get(name) or free[others.index(name) % len(free)] for name in distinct}


def line(axes: Axes, values: pd.Series, **options: Any) -> Artist:
    """A value with no neighbour, such as a weekly sample, would not show in a line, so it gets a point."""
    lone = values.notna() & values.shift(1).isna() & values.shift(-1).isna()
    marks: dict[str, Any] = {"marker": "o", "ms": 3, "markevery": list(lone)} if lone.any() else {}
    return axes.plot(values, lw=0.9, **marks, **options)[0]


def date_axis(axes: Axes, most_ticks: int = 8) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=most_ticks)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]


def rows_height(count: int) -> float:
    """The inches that a figure needs for this many named rows."""
    return 1.2 + min(count * 0.26, 1.6 + min(count, MOST_ROWS) * 0.11)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows 0, 1, ... from the top down; of very many, only some."""
    step = -(-len(names) // MOST_ROWS)
    axes.set_yticks(
        range(0, len(names), step),
        [shorten(name) for name in names[::step]],
        size=9 if len(names) < 30 else 7,
    )
    axes.set_ylim(len(names) - 0.5, -0.5)


def legend(figure: Figure, entries: Mapping[str, Artist]) -> None:
    """Above the axes, on as few lines as it fits. Given outright, a label that starts with "_" is kept."""
    labels = [shorten(label, 48) for label in entries]
    lines = -(-sum(len(label) + 8 for label in labels) // LINE_CHARACTERS)
    if labels:
        columns = -(-len(labels) // lines)
        figure.legend(entries.values(), labels, loc="upper left", ncols=columns, borderaxespad=0.2)


def shorten(label: str, most: int = 32) -> str:
    label = " ".join(label.split())
    return label if len(label) <= most else f"{label[: most - 1]}…"


def render(draw: Callable[[], Figure], simulated: bool = False, dpi: int = SCREEN_DPI) -> dict[str, bytes]:
    """Draw in this style, whatever the user's matplotlibrc says. The bytes are keyed by their suffix."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG still has the text
        figure = draw()
        _lay_out(figure, simulated)
        png, svg = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return {".png": png.getvalue(), ".svg": svg.getvalue()}


def _lay_out(figure: Figure, simulated: bool) -> None:
    """Once for both formats. It leaves room above for a figure's legend, and below for the stamp."""
    figure.set_dpi(SCREEN_DPI)
    line = 0.24 / figure.get_figheight()
    top = 1 - max((key.get_window_extent().height for key in figure.legends), default=0) / figure.bbox.height
    stamp = ". ".join(filter(None, ["Simulated data" * simulated, str(figure.get_label())]))
    figure.tight_layout(pad=0.7, h_pad=1.2, w_pad=1.5, rect=(0, 0.7 * line * bool(stamp), 1, top))
    figure.set_layout_engine(None)
    if stamp:
        figure.text(0.995, 0.2 * line, stamp, ha="right", va="bottom", color=RED, size=8)
