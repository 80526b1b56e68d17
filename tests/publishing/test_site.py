import re
from datetime import UTC, date, datetime, timedelta

import pytest

from rivertemp_pipeline.config.site import SiteSettings
from rivertemp_pipeline.publishing.feed import Feed
from rivertemp_pipeline.publishing.site import charts
from rivertemp_pipeline.publishing.site.pages import Pages, page_path
from tests.browsing import browser  # noqa: F401

TEXT = '</title><b>Mill</b> & "Weir" {{ 7 * 7 }} <!-- ' + "W" * 60
TODAY, UNTIL = date(2024, 7, 10), datetime(2024, 7, 12, tzinfo=UTC)


def station(number, chance, name=None, until=UNTIL):
    quantiles = {"predicted_c": 20, "q05": 19, "q10": 19.2, "q50": 20, "q90": 20.8, "q95": 21}
    week = [{"date": TODAY + timedelta(n), "lead": n + 1, "mode": "past", **quantiles} for n in range(7)]
    shared = {"target": "water_temp_c", "observed": []}
    limit = {"statistic": "weekly_mean", "seasons": [{"start": "06-01", "end": "09-30", "limit_c": 20}]}
    ahead = [day | {"limit_c": 20, "probability": chance} for day in week]
    return {
        "station": f"s{number}",
        "name": name or f"Site {number}",
        "group": None,
        "timezone": "UTC",
        "latitude": 46 + number / 10,
        "longitude": 7,
        "today": TODAY,
        "valid_until": until,
        "at_risk": chance >= 0.5,
        "series": [
            shared
            | {"status": "current", "model": "ridge", "edition": 1, "forecast": week, "track_record": None}
        ],
        "standards": [
            shared | limit | {"name": TEXT, "applies": True, "week_probability": chance, "forecast": ahead}
        ],
    }


@pytest.fixture
def site(tmp_path):
    stations = [station(n, n / 100) for n in range(12)]
    stations += [station(12, 0.9, TEXT), station(13, 0.6, "Rhône", UNTIL - timedelta(1))]
    about = {"generator": "", "study": "test", "title": TEXT, "simulated": True, "alert_probability": 0.5}
    feed = Feed.model_validate({**about, "generated_at": UNTIL - timedelta(2), "stations": stations})
    pages = Pages(feed, SiteSettings(notice=TEXT))
    (tmp_path / "stations").mkdir()
    (tmp_path / "index.html").write_bytes(pages.overview())
    for each in feed.stations:
        (tmp_path / page_path(each.station)).write_bytes(pages.station(each))
    return tmp_path


def test_a_reader_with_a_phone(site, browser):  # noqa: F811
    page, asked, faults = browser.new_page(viewport={"width": 320, "height": 700}), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.clock.install(time=UNTIL - timedelta(hours=1))

    def check_text_and_width():
        assert page.inner_text("h1") == page.inner_text(".notice") == TEXT
        assert page.title().startswith(TEXT) and not page.locator("b").count()
        assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.goto((site / "index.html").as_uri())
    check_text_and_width()
    assert page.locator("li bdi").all_inner_texts()[:3] == [TEXT, "Rhône", "Site 11"]
    assert not page.is_visible(".warning")
    assert page.locator("li:has(.late:visible) bdi").all_inner_texts() == ["Rhône"]
    page.fill("input", "rhone")
    assert page.locator("li:visible").count() == 1
    page.fill("input", "")

    page.click("text=°F >> visible=true")
    page.click("li a")
    check_text_and_width()
    assert "68.0\xa0°F" in page.inner_text("tbody") and not page.locator(".C:visible").count()
    assert not page.is_visible(".warning")
    page.clock.fast_forward("01:01:00")
    assert page.inner_text(".warning").startswith("Out of date") and page.is_visible(".warning")
    assert (faults, [url for url in asked if not url.startswith("file:")]) == ([], [])
    page.close()


def test_a_chart_breaks_at_a_gap_and_puts_both_units_at_the_same_height():
    observed = {TODAY + timedelta(n): 5.0 + n for n in (0, 1, 2, 5, 10)}
    chart = charts.chart(observed, {}, [{TODAY: 30.0}])
    assert re.findall("[ML]", chart.observed) == list("MLLMM")
    assert chart.ticks["C"][10] == chart.ticks["F"][50] == float(chart.observed.split("M")[2].split()[1][:-2])
    assert not chart.limits  # it is too far off
