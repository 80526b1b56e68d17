"""The site's pages. Each is one whole file, with its styles, script and charts inside."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import jinja2
from markupsafe import Markup

from rivertemp_pipeline.config.site import SiteSettings
from rivertemp_pipeline.evaluation.chances import chance
from rivertemp_pipeline.evaluation.standards import STATISTICS
from rivertemp_pipeline.publishing import maps, names
from rivertemp_pipeline.publishing.feed import Feed, Series, StandardOutlook, StationFeed, signature
from rivertemp_pipeline.publishing.site import charts

TEMPLATES = Path(__file__).with_name("templates")
INDEX, STATIONS = "index.html", "stations"
# In the order of the overview.
LEVELS = {
    "risk": "At risk",
    "unknown": "No forecast",
    "low": "Lower risk",
    "free": "No limit this week",
}


def page_path(station: str) -> str:
    return f"{STATIONS}/{station}.html"


def level(station: StationFeed) -> str:
    if station.at_risk is None:
        return "unknown"
    return "risk" if station.at_risk else "low" if station.worst else "free"


@dataclass(frozen=True)
class Pages:
    feed: Feed
    settings: SiteSettings

    def overview(self) -> bytes:
        stations = sorted(self.feed.stations, key=_most_at_risk_first)
        sections = defaultdict(list)
        for station in stations:
            sections[level(station)].append(station)
        places = maps.place({s.station: (s.latitude, s.longitude) for s in stations})
        markers = charts.markers(places, {s.station: s.name for s in stations}) if places else {}
        # The page as a whole is out of date when its newest forecast is. Each station has its own mark too.
        newest = max((s for s in stations if s.valid_until), key=_expiry, default=None)
        return self._render(
            "overview.html",
            INDEX,
            stations=stations,
            sections=sections,
            map=places,
            markers=markers,
            dated=newest,
        )

    def station(self, station: StationFeed) -> bytes:
        dated = station if station.valid_until else None
        return self._render("station.html", page_path(station.station), station=station, dated=dated)

    def _render(self, template: str, path: str, **values: Any) -> bytes:
        page = self._environment.get_template(template)
        return page.render(signature=signature(self.feed.study, path), **values).encode()

    @cached_property
    def _environment(self) -> jinja2.Environment:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(TEMPLATES),
            autoescape=True,
            auto_reload=False,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        style, script = (Markup((TEMPLATES / f"site.{kind}").read_text("utf-8")) for kind in ("css", "js"))
        environment.globals |= {
            "feed": self.feed,
            "settings": self.settings,
            "style": style,
            "script": script,
            "policy": f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; "
            f"script-src '{_hash(script)}'",
            "charts": charts,
            "names": names,
            "LEVELS": LEVELS,
            "STATISTICS": STATISTICS,
        }
        words = (_degrees, _span, _day, _day_of_year, _last_valid_day, _standard_name)
        for function in (level, page_path, chance, _series_chart, _standard_chart, *words):
            environment.filters[function.__name__.lstrip("_")] = function
        return environment


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _expiry(station: StationFeed) -> float:
    return station.valid_until.timestamp() if station.valid_until else 0


def _most_at_risk_first(station: StationFeed) -> tuple[int, float, str]:
    chance = (station.worst and station.worst.week_probability) or 0
    return list(LEVELS).index(level(station)), -round(chance, 2), station.name.casefold()


def _in_both_units(celsius: Sequence[float], fahrenheit: Sequence[float], form: str) -> Markup:
    texts = [" to ".join(format(round(v, 1) + 0.0, form) for v in own) for own in (celsius, fahrenheit)]
    both = Markup('<span class="C">{}&nbsp;°C</span><span class="F">{}&nbsp;°F</span>')
    return both.format(*(text.replace("-", "−") for text in texts))


def _degrees(*celsius: float, form: str = ".1f") -> Markup:
    """A temperature, or the two ends of a range. The reader's choice of unit hides one."""
    return _in_both_units(celsius, [charts.fahrenheit(value) for value in celsius], form)


def _span(difference_c: float) -> Markup:
    return _in_both_units([difference_c], [1.8 * difference_c], ".1f")


def _day(day: date, form: str = "%a # %b") -> str:
    """`#` is the day of the month with no leading zero, which strftime cannot give on every system."""
    return day.strftime(form.replace("#", str(day.day))).replace(" ", "\N{NO-BREAK SPACE}")


def _day_of_year(text: str) -> str:
    return _day(date.fromisoformat(f"2024-{text}"), "# %B")


def _last_valid_day(station: StationFeed) -> date:
    assert station.valid_until
    return (station.valid_until - timedelta(hours=12)).astimezone(ZoneInfo(station.timezone)).date()


def _standard_name(standard: StandardOutlook) -> str:
    """One that the study did not name goes by its statistic."""
    unnamed = standard.name in (standard.statistic, "threshold", "threshold_max")
    return STATISTICS[standard.statistic].label if unnamed else standard.name


def _limits(standard: StandardOutlook) -> dict[date, float]:
    return {d.date: d.limit_c for d in standard.observed} | {d.date: d.limit_c for d in standard.forecast}


def _series_chart(series: Series, standards: Sequence[StandardOutlook]) -> charts.Chart:
    """A limit on a seven-day average says nothing of single days, so it has a chart of its own."""
    daily = (s for s in standards if s.target == series.target and STATISTICS[s.statistic].days == 1)
    ahead = {day.date: (day.q05, day.predicted_c, day.q95) for day in series.ahead}
    return charts.chart({day.date: day.value_c for day in series.observed}, ahead, map(_limits, daily))


def _standard_chart(standard: StandardOutlook) -> charts.Chart:
    ahead = {day.date: (day.q05, day.q50, day.q95) for day in standard.forecast}
    return charts.chart({day.date: day.value_c for day in standard.observed}, ahead, [_limits(standard)])
