"""One of a station's charts in the report, as a figure."""

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.publishing.report.charts import Chart


def chart_figure(chart: Chart, station: str) -> Figure:
    figure, (axes,) = style.panels()
    entries: dict[str, Artist] = {}
    for before, line in zip([chart.lines[0], *chart.lines], chart.lines, strict=False):
        if line.kind == "points":
            (entries[line.label],) = axes.plot(line.values, "o", color=line.colour, ms=3)
            continue
        values, lows = (each.values.resample(f"{chart.step_s}s").mean() for each in (line, before))
        if line.kind == "high":
            entries["90 % interval"] = axes.fill_between(
                values.index, lows, values, color=line.colour, alpha=0.2, lw=0
            )
        elif line.kind != "low":
            entries[line.label] = style.line(
                axes, values, color=line.colour, ls="--" if line.kind == "limit" else "-"
            )
    for span in chart.spans:
        colour = style.GREY if span.is_gap else style.PALETTE[4]
        shade = axes.axvspan(span.start, span.end, color=colour, alpha=0.3)  # type: ignore[arg-type]
        entries["Gap" if span.is_gap else "Flagged"] = shade
    axes.set(title=f"{style.shorten(station, 60)}: {chart.title[0].lower()}{chart.title[1:]}", ylabel="°C")
    style.date_axis(axes)
    style.legend(figure, entries)
    return figure
