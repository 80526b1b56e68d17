"""Plain findings: how the rivers are doing, how well they are forecast, what needs attention."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.interruptions import FLAG, GAP
from rivertemp_pipeline.evaluation.metrics import next_day, select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.evaluation.seen_days import is_marked
from rivertemp_pipeline.evaluation.thermal import MAXIMUM, warmest_column
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.report.cells import Stored, day_in_words
from rivertemp_pipeline.publishing.report.sentences import (
    Finding,
    Tables,
    days_ahead,
    joined,
    listed,
    model_with_inputs,
    say,
)
from rivertemp_pipeline.schemas import AIR, WATER

Stations = Mapping[str, Mapping[str, Any]]  # by id, each with `southern`, `test_start` and `why_not_scored`

STOPPED_AFTER = pd.Timedelta(days=30)
LONG_GAP_DAYS = 14
RELIABLE_COVERAGE_PCT = (85, 95)  # of a 90 % interval
WEEKS = {
    "max_weekly_mean_c": "The warmest week on record averaged {max_weekly_mean_c} °C.",
    "max_7dadm_c": "In the warmest week on record, the daily maximum averaged {max_7dadm_c} °C.",
}


def of_the_rivers(tables: Tables, stations: Stations) -> Iterator[Finding]:
    thermal = tables["thermal"]
    column = warmest_column(thermal.frame)
    if not thermal.frame[column].count():
        yield Finding(say("No station has a day's water temperature yet."))
        return
    cells = thermal.row(thermal.frame[column].idxmax())
    if column in WEEKS:
        grounds = say("That was at {station}, in the week to {end}.", cells, end=cells[f"{column[:-2]}_end"])
        yield Finding(say(WEEKS[column], cells), grounds)
    else:
        grounds = say("That was at {station}, on {warmest_day}. No seven days in a row were observed.", cells)
        yield Finding(say("The warmest day on record had {warmest_day_c} °C.", cells), grounds)
    yield from _against_limits(tables["exceedances"], stations)


def warmest_station(thermal: Stored) -> str:
    warmth = thermal.frame.set_index("station")[warmest_column(thermal.frame)].dropna()
    return str(warmth.idxmax()) if len(warmth) else next(iter(thermal.stations))


def _against_limits(exceedances: Stored, stations: Stations) -> Iterator[Finding]:
    """Of the last year that is half observed at half the stations: one that has just begun says little."""
    rows = exceedances.frame[exceedances.frame["days"] > 0]
    if rows.empty:
        return
    whole = rows[2 * rows["days"] >= rows["season_days"]]
    counts = (whole if len(whole) else rows).groupby("year")["station"].nunique()
    rows = select(rows, year=counts[2 * counts >= counts.max()].index.max())
    year, above = (
        int(rows["year"].iloc[0]),
        rows[rows["days_above"] > 0].sort_values("days_above", ascending=False, kind="stable"),
    )
    southern = all(stations[station]["southern"] for station in rows["station"])
    when = f"In {year - 1}/{year % 100:02}" if southern else f"In {year}"
    if (rows["season_days"] < 365).all():  # which may have begun in the year before, in either hemisphere
        when = f"In the {year} season"
    if above.empty:
        yield Finding(say("{when}, no observed day was above a limit.", when=when))
        return
    cells = exceedances.row(above.index[0])
    places = listed(above["station"], exceedances.stations)
    if len(stations) > 1 and set(above["station"]) == set(stations):
        places = say("every station")
    claim = say("{when}, the water was above a limit at {places}.", when=when, places=places)
    grounds = (
        "Most often at {station}, where the" if above["station"].nunique() > 1 else "The"
    ) + " {statistic} was above {limit_c} °C{standard} on {days_above} of {days} observed days."
    name = cells.values["standard"]
    standard = "" if name in names.VALUES["standard"] else f" ({name})"
    statistic = names.value_name("statistic", cells.values["statistic"])
    yield Finding(claim, say(grounds, cells, statistic=statistic, standard=standard))


def of_the_forecasts(metrics: Stored, target: str) -> Iterator[Finding]:
    best, examined = metrics.recommended, metrics.featured
    rows = select(metrics.frame, level="study", split="test", mode="past", season=ALL)
    if best is not None and examined is not None:
        rows = select(rows, model=examined["model"], scheme=examined["scheme"]).sort_values("lead")
    if best is None or rows.empty:
        grounds = "A recommendation needs both validation days and test days that every model has forecast."
        yield Finding(say("No model can be recommended yet."), say(grounds))
        return
    ends = [metrics.row(label) for label in dict.fromkeys(rows.index[[0, -1]])]
    model, scheme, count = (ends[0].values[name] for name in ("model", "scheme", "stations"))
    misses = joined(
        [say("{rmse_c} °C at {ahead}", each, ahead=days_ahead([each.values["lead"]])) for each in ends]
    )
    claim = say("Forecasts of the {what} miss by about {misses}.", what=names.TARGETS[target], misses=misses)
    role = "the recommended model" if model == best["model"] else "the best model for the next day alone"
    grounds = say(
        "That is the typical error (RMSE) of {name}, {role}, on days that it had not seen and {mode}"
        + (": the mean of {stations} stations' errors." if count > 1 else "."),
        ends[0],
        name=model_with_inputs(model, scheme),
        role=role,
        mode=names.MODES["past"],
    )
    if model == PERSISTENCE:
        grounds += " Persistence assumes that the water stays as warm as it is today."
    else:
        baseline = joined([say("{persistence_rmse_c} °C", each) for each in ends])
        grounds += say(
            " Assuming that the water stays as it is today misses by {baseline}", baseline=baseline
        )
        lost = [
            each.values["lead"]
            for each in ends
            if not each.values["rmse_c"] < each.values["persistence_rmse_c"]
        ]
        grounds += f", so at {days_ahead(lost)} the model is no better than that." if lost else "."
    yield Finding(claim, grounds)


def of_the_intervals(metrics: Stored) -> Iterator[Finding]:
    rows = select(metrics.frame, level="study", split="test", mode="past", lead=1).dropna(
        subset="coverage_90_pct"
    )
    if len(rows):
        model, scheme = rows.iloc[int(rows["stations"].argmax())][["model", "scheme"]]
        own = select(rows, model=model, scheme=scheme)
        shares = [
            say("{coverage_90_pct} % " + words, metrics.row(label))
            for season, words in ((ALL, "of all test days"), ("summer", "of those in summer"))
            for label in select(own, season=season).index
        ]
        name = model_with_inputs(model, scheme)
        claim = "At 1 day ahead, the 90 % interval of {name} held {shares}."
        yield Finding(say(claim, name=name, shares=joined(shares)), _of_the_width(own))


def _of_the_width(rows: pd.DataFrame) -> Markup:
    low, high = RELIABLE_COVERAGE_PCT
    held = rows.set_index("season")["coverage_90_pct"]
    faults = [
        f"too {'narrow' if held[season] < low else 'wide'} {words}"
        for season, words in ((ALL, "over the year"), ("summer", "in summer"))
        if season in held and not low <= held[season] <= high
    ]
    return say("So it was {faults}.", faults=joined(faults)) if faults else say("That is about right.")


def of_the_trends(trends: Stored) -> Iterator[Finding]:
    rows = select(trends.frame, season=ALL)
    rows = rows[rows["variable"] != AIR]
    for verdict in ("warming", "cooling"):
        if len(own := select(rows, verdict=verdict)):
            claim = say(
                "The water is {verdict} at {names}.",
                verdict=verdict,
                names=listed(own["station"], trends.stations),
            )
            cells = trends.row(own["slope_per_decade_c"].abs().idxmax())
            yield Finding(
                claim, say("The steepest trend is {slope_per_decade_c} °C a decade, at {station}.", cells)
            )
    if len(rows) and not rows["verdict"].isin(["warming", "cooling"]).any():
        yield Finding(say("No water record that is long enough has a clear trend over the whole year."))


def untested(tables: Tables, stations: Stations) -> list[str]:
    """The stations that are old enough to be scored, and have no test score all the same."""
    tested = set(next_day(tables["metrics"].frame, "station")["station"]) if "metrics" in tables else set()
    return [name for name, site in stations.items() if site["test_start"] and name not in tested]


def to_attend_to(tables: Tables, stations: Stations) -> Iterator[Finding]:
    known = tables["thermal"].stations
    yield from _of_the_records(tables["coverage"], tables["interruptions"])
    if young := [name for name, site in stations.items() if site["why_not_scored"]]:
        grounds = "Until there is enough, the pre-trained model forecasts wherever there is air temperature."
        grounds += " Elsewhere, the forecast repeats the last reading."
        yield Finding(
            say("Too little record to score yet: {names}.", names=listed(young, known)), say(grounds)
        )
    if lacking := untested(tables, stations):
        grounds = "No observed day of the test period was forecast there, so it is in no test score."
        yield Finding(say("No test days at {names}.", names=listed(lacking, known)), say(grounds))
    marked = tables["metrics"].frame.loc[is_marked] if "metrics" in tables else None
    if marked is not None and len(rows := select(marked, level="station", split="test")):
        models = joined([names.the_model(model) for model in rows["model"].unique()])
        grounds = (
            "The pre-trained weights may have learnt from some of the test days at or near {stations}. A "
            "station without coordinates counts as near."
        )
        claim = say("The test scores of {models} may be too good.", models=models)
        yield Finding(claim, say(grounds, stations=listed(rows["station"], known)))


def _of_the_records(coverage: Stored, interruptions: Stored) -> Iterator[Finding]:
    known, rows = coverage.stations, interruptions.frame
    lasts = coverage.frame[coverage.frame["variable"].isin([WATER, MAXIMUM])].groupby("station")["last"].max()
    if len(stopped := lasts[lasts < lasts.max() - STOPPED_AFTER].sort_values(kind="stable")):
        claim = say("The record has stopped at {names}.", names=listed(stopped.index, known))
        yield Finding(claim, say("It ends more than a month before the study's newest record."))
    gaps = select(rows, kind=GAP).sort_values("days", ascending=False, kind="stable")
    if len(gaps := gaps[gaps["days"] >= LONG_GAP_DAYS]):
        cells = interruptions.row(gaps.index[0])
        claim = say("Gaps of two weeks or more at {names}.", names=listed(gaps["station"], known))
        start = day_in_words(cells.values["start"])
        yield Finding(claim, say("The longest has {days} days, from {start}.", cells, start=start))
    flags = select(rows[rows["variable"].isin([WATER, MAXIMUM])], kind=FLAG)
    if len(counts := flags.groupby("station")["readings"].sum().sort_values(ascending=False, kind="stable")):
        claim = say("Quality control left out values at {names}.", names=listed(counts.index, known))
        yield Finding(claim, say("Each station's view gives their dates and reasons."))
