"""What the report shows, in order: its sections, and the tables in each station's view."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rivertemp_pipeline.publishing.report.papers import CATU, ON_REQUEST, YANGTZE, catu, yangtze
from rivertemp_pipeline.publishing.report.sections import LIMITS, TEST, YEARS, Section, of_every_study
from rivertemp_pipeline.publishing.report.sentences import Tables
from rivertemp_pipeline.publishing.report.views import View

FAMILIES = {YANGTZE: {"lstm", "xlstm"}, CATU: {"pinn_lstm"}}  # the models that each paper is about
# Other tables or figures sum these up.
WORKINGS = {"date_errors", "losses", "wilcoxon", "diebold_mariano"}
ELSEWHERE = {"overview", "map", "flags"}  # figures of the first screen and of the stations' part
# In each station's view, after the chart of the same name.
OF_A_STATION: Mapping[str, Sequence[View]] = {
    "record": [
        View(
            "interruptions",
            "gaps-and-flags",
            "Gaps and flagged values",
            columns="start end kind variable probe days readings lowest highest reason",
            note="A flagged value is kept in the lake, and left out of every figure.",
        )
    ],
    "forecast": [
        View(
            "metrics",
            "station-scores",
            "Test RMSE by days ahead, °C",
            {"level": "station", "mode": "past", **TEST},
            "model scheme rmse_c",
            "lead",
            "Without a weather forecast. Lower is better.",
        )
    ],
    "weeks": [
        View(
            "thermal",
            "station-years",
            "Each year's warmest week and day",
            columns="year days summer_days max_weekly_mean_c max_weekly_mean_end max_7dadm_c max_7dadm_end "
            "warmest_day_c",
            note=YEARS,
        ),
        replace(LIMITS, name="station-limits", columns=LIMITS.columns.removeprefix("station ")),
    ],
}


def outline(tables: Tables, figures: Collection[str], families: Collection[str]) -> list[Section]:
    """The last section takes any table or figure that no other places. `families` are the models'."""
    sections = [*of_every_study(tables), *yangtze(tables), *catu(tables), *ON_REQUEST]
    items = [item for section in sections for item in section.items]
    items += [view for views in OF_A_STATION.values() for view in views]
    placed = WORKINGS | {item.table for item in items if isinstance(item, View)}
    others: list[View | str] = [name for name in figures if name not in items and name not in ELSEWHERE]
    others += [View(name, folded=False) for name in tables if name not in placed]
    sections = [each for each in sections if not each.paper or FAMILIES[each.paper].intersection(families)]
    return [*sections, Section("further", "Further results", "The study's own tables and figures.", others)]
