"""Whole studies, from their files to the tables, the figures and the page."""

import base64
import re
import xml.etree.ElementTree as ET
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.evaluation.metrics import headline, next_day, select
from rivertemp_pipeline.publishing.numbers import agrees, numbers, report_numbers
from rivertemp_pipeline.releases.report_checks import opening, words
from rivertemp_pipeline.stages import graph
from tests.studies import build, export, river, write_study

ODD_TEXT = "<script>alert(1)</script> {rmse_c} & co"
ODD_GROUP = r'_$\frac "a"/b$'


class Page(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("style",)  # so that the stations' views are read too

    def __init__(self, workspace):
        super().__init__()
        self.html = workspace.lake.read(workspace.path("report", suffix=".html")).decode()
        self.tags, self.words = [], []
        self.feed(self.html.rpartition("<script>")[0])
        self.text = " ".join("".join(self.words).split())
        self.findings = words(opening(self.html))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words.append(data)

    def images(self):
        sources = {found["title"]: found["src"] for tag, found in self.tags if tag == "img"}
        return {path: base64.b64decode(source.partition(",")[2]) for path, source in sources.items()}


def check_of(workspace, name, *path):
    return next(check for check in workspace.lake.require(workspace.path(*path)).checks if check.name == name)


@pytest.fixture(scope="module")
def basin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("basin")
    rivers = {"a": river(900, 1), "b": river(900, 2), "dry": river(900, 3).drop(columns="discharge_m3s")}
    stations = [
        {"station": "a", "name": ODD_TEXT, "group": ODD_GROUP, "latitude": -12.1, "longitude": -38.4},
        {"station": "b", "name": ODD_TEXT, "group": "长江", "latitude": 30.7, "longitude": 111.3},
        {"station": "dry", "name": ODD_TEXT},
    ]
    settings = {
        "title": ODD_TEXT,
        "simulated": True,
        "stations": stations,
        "models": ["lstm", "xlstm", "ridge"],
        "grid": {"window": [3, 5], "learning_rate": 0.001, "batch_size": 64},
        "epochs": 1,
        "test_start": "2021-01-01",
        "backtests": 1,
        "dates": ["2021-02-15", "2021-05-15", "2019-06-01"],
    }
    return build(write_study(folder, rivers, **settings), folder / "lake")


def test_metrics_are_those_of_the_selected_fit_at_test_start(basin):
    rows = select(export(basin, "predictions"), station="b", model="lstm", scheme="with_discharge")
    rows = select(rows, selected=True, split="test", origin=pd.Timestamp("2021-01-01"))
    found = select(
        next_day(export(basin, "metrics"), "station"), station="b", model="lstm", scheme="with_discharge"
    )
    assert found["rmse_c"].item() == pytest.approx(
        np.sqrt(((rows.predicted_c - rows.observed_c) ** 2).mean())
    )
    changes = river(900, 2).set_index("date")["water_temp_c"].diff()["2021-01-01":]
    assert found["persistence_rmse_c"].item() == pytest.approx(np.sqrt((changes**2).mean()))


def test_backtests_score_each_origin_on_its_own_year(basin):
    rows = select(
        export(basin, "backtests"), station="a", model="ridge", scheme="no_discharge", mode="past", lead=1
    )
    assert rows.set_index("origin")["days"].to_dict() == {
        pd.Timestamp("2020-01-01"): 366,
        pd.Timestamp("2021-01-01"): 900 - 731,
    }


def test_a_date_before_the_test_is_left_out_and_said_so(basin):
    assert set(export(basin, "representative_dates")["date"].dt.strftime("%F")) == {
        "2021-02-15",
        "2021-05-15",
    }
    check = check_of(basin, "dates_forecast", "tables/date_errors")
    assert not check.passed and "a 2019-06-01" in check.message


def test_every_number_is_a_stored_cell_and_links_to_its_formula(basin):
    page = Page(basin)
    tables = [stage.table for stage in graph.stages(basin.study) if stage.name.startswith("tables/")]
    stored = pd.concat(numbers(table, basin.lake.table(basin.path("tables", table.name))) for table in tables)
    assert stored.index.is_unique
    values, printed = stored.to_dict(), report_numbers(page.html)
    links = [found for _, found in page.tags if "data-number" in found]
    assert len(printed) == len(links) > 1000
    assert [number for number, text in printed if not agrees(text, values[number])] == []
    anchors = {f"#{found['id']}" for _, found in page.tags if "id" in found}
    assert {
        "#lineage-{}-{}".format(number.split("/")[0], number.split("/")[-1]) for number, _ in printed
    } <= anchors
    assert basin.lake.require(basin.path("tables/metrics")).sha256 in page.text
    assert all(digest in page.text for digest in export(basin, "raw_files")["sha256"])


def test_no_decimal_of_the_findings_or_tables_is_without_an_id(basin):
    results = Page(basin).html.partition("<main>")[2].partition('<section id="methods">')[0]
    outside = re.sub(r"<a [^>]*data-number.*?</a>|<[^>]*>", " ", results)
    assert re.findall(r"\d+\.\d+", outside) == []


def test_the_findings_say_what_the_tables_hold(basin):
    findings, best = Page(basin).findings, select(headline(export(basin, "metrics")), model="ridge").iloc[0]
    assert "ridge regression (without discharge) is recommended" in findings  # it covers all three stations
    assert f"miss by about {best.rmse_c:.3f} °C at 1 day ahead" in findings
    assert "the mean of 3 stations' errors" in findings
    assert "With so few stations, each is tested on its own days" in findings
    assert (
        "Days ahead (without discharge)"
        in ET.fromstring(Page(basin).images()["test/figures/skill_by_lead.svg"]).itertext()
    )


def test_users_text_stays_text_and_the_page_needs_nothing_else(basin):
    page = Page(basin)
    assert ODD_TEXT in page.findings and ODD_GROUP in page.text
    assert all("type" in found for tag, found in page.tags if tag == "script")  # data, which does not run
    addresses = [found[key] for _, found in page.tags for key in ("src", "href") if key in found]
    assert all(address.startswith(("#", "data:")) for address in addresses)
    assert str(basin.lake.root.parent) not in page.html
    assert ODD_GROUP in ET.fromstring(page.images()["test/figures/map.svg"]).itertext()


def test_every_figure_is_shown_in_both_formats_and_called_simulated(basin):
    page = Page(basin)
    files = set(basin.lake.files("test/figures"))
    assert {path.replace(".svg", suffix) for path in page.images() for suffix in (".svg", ".png")} == files
    assert len(files) >= 20
    assert all(b"Simulated data" in svg for svg in page.images().values())
    assert "Simulated data, not measured in a river" in page.text


def test_one_station_is_judged_by_its_days_and_gives_the_same_bytes_anywhere(tmp_path):
    folders = [tmp_path / "here", tmp_path / "there"]
    studies = [write_study(folder, {"a": river(600)}, models=["ridge"]) for folder in folders]
    first, second = (Page(build(study, study.parent / "lake")) for study in studies)
    assert first.html == second.html
    assert re.search(r"it beats persistence at 1[^;.]* ahead", first.findings)
    assert re.search(r"Diebold-Mariano test over the 1[45]\d days", first.findings)
    assert "imulated" not in first.text.partition("River water")[2]


def test_a_station_without_test_days_counts_in_validation_alone(tmp_path):
    rivers = {"ended": river(400), "goes-on": river(600, 1)}
    workspace = build(write_study(tmp_path, rivers, test_start="2020-04-01"), tmp_path / "lake")
    metrics = export(workspace, "metrics")
    assert set(next_day(metrics, "study")["stations"]) == {1}
    assert set(next_day(metrics, "study", "validation")["stations"]) == {2}
    assert not check_of(workspace, "same_days", "scores", "ended").passed
    assert "Persistence is the only model here" in Page(workspace).findings
    assert "No test days at ended." in Page(workspace).findings


def test_a_study_without_test_days_recommends_nothing(tmp_path):
    study = write_study(tmp_path, {"a": river(400)}, test_start="2025-01-01", models=["persistence", "ridge"])
    workspace = build(study, tmp_path / "lake")
    assert headline(export(workspace, "metrics")).empty and export(workspace, "wilcoxon").empty
    assert "No model can be recommended" in Page(workspace).findings


def test_a_gap_in_one_models_input_is_reported_with_the_days_it_costs(tmp_path):
    days = river(600)
    days.loc[500:559, "discharge_m3s"] = np.nan
    settings = {
        "models": ["persistence", "lstm"],
        "grid": {"window": 3, "learning_rate": 0.001, "batch_size": 64},
    }
    workspace = build(
        write_study(tmp_path, {"a": days}, epochs=1, **settings), tmp_path / "lake", until="scores"
    )
    check = check_of(workspace, "same_days", "scores", "a")
    assert not check.passed and "95 of 150 test days" in check.message


def test_a_model_of_one_day_is_not_recommended_for_the_week_and_still_gets_its_due(tmp_path):
    settings = {"grid": {"window": 5, "learning_rate": 0.01, "batch_size": 16}, "epochs": 20}
    study = write_study(
        tmp_path, {"a": river(900)}, models=["persistence", "lstm"], schemes="no_discharge", **settings
    )
    findings = Page(build(study, tmp_path / "lake")).findings
    assert "persistence is recommended. No other model here forecasts that far" in findings
    assert "For the next day alone, validation favours the LSTM (without discharge)." in findings
    assert "the RMSE of the LSTM is" in findings


def test_a_station_outside_the_only_scheme_is_left_out_of_the_scores(tmp_path):
    rivers = {"dry": river(400).drop(columns="discharge_m3s"), "wet": river(400, 1)}
    study = write_study(tmp_path, rivers, schemes="with_discharge", models=["ridge"])
    workspace = build(study, tmp_path / "lake")
    assert set(export(workspace, "metrics")["station"].dropna()) == {"wet"}
    assert "ridge regression (with discharge) is recommended" in Page(workspace).findings


def test_a_study_of_daily_maxima_reports_the_agencies_seven_day_mean(tmp_path):
    days = river(400).rename(columns={"water_temp_c": "water_temp_max_c"})
    workspace = build(write_study(tmp_path, {"a": days}, target="water_temp_max_c"), tmp_path / "lake")
    warmest = days["water_temp_max_c"].rolling(7).mean().max()
    assert f"the daily maximum averaged {warmest:.1f} °C" in Page(workspace).findings
    assert export(workspace, "lag_correlations")["spearman"].notna().all()


def test_a_southern_year_is_named_by_its_season(tmp_path):
    stations = [{"station": "a", "latitude": -12}]
    study = write_study(tmp_path, {"a": river(60, start="2026-10-01")}, stations=stations, models=[])
    assert "In 2026/27, " in Page(build(study, tmp_path / "lake")).findings


def test_a_season_is_one_row_of_a_scheme_however_many_stations_have_it(basin):
    table = Page(basin).html.partition("Test RMSE by season")[2].partition("</table>")[0]
    rows = select(export(basin, "metrics"), level="study", split="test", mode="past", lead=1, model="ridge")
    assert rows.groupby("scheme")["stations"].nunique().max() > 1
    assert table.count("<tr><td") == len(rows)
    assert not re.search(r"<td class=n>(?!<a)", table)


def test_many_stations_with_a_day_or_two_each_still_make_a_report(tmp_path):
    rivers = {f"s{number}": river(1 + number % 2, number) for number in range(5)}
    page = Page(build(write_study(tmp_path, rivers, models=[]), tmp_path / "lake"))
    assert list(page.images()) == ["test/figures/overview.svg", "test/figures/records.svg"]
    assert "The warmest day on record had" in page.findings


def test_records_alone_make_a_report(tmp_path):
    days = river(30)[["date", "water_temp_c"]]
    page = Page(build(write_study(tmp_path, {"a": days}, models=[]), tmp_path / "lake"))
    assert f"averaged {days['water_temp_c'].rolling(7).mean().max():.1f} °C" in page.findings
    assert "Which model forecasts best?" not in page.text


def test_persistence_on_us9_scores_as_the_baseline_script_does(shared, tmp_path):
    study = write_study(
        tmp_path, stations=str(shared / "data/rivers/us9/stations.csv"), schemes="no_discharge"
    )
    metrics = export(build(study, tmp_path / "lake", until="tables/metrics"), "metrics")
    found = select(metrics, level="study", split="test", mode="past", season="all").set_index("lead")[
        "rmse_c"
    ]
    peers = pd.read_csv(shared / "baselines/peers.csv")
    expected = select(peers, set="us9", peer="persistence", mode="past").set_index("lead")["rmse_c"]
    assert found[expected.index].to_dict() == pytest.approx(expected.to_dict(), abs=0.0005)
