"""The report in a browser, on paper and in a manuscript."""

import html
import io
import json
import re
import shlex
import struct
import subprocess
import xml.etree.ElementTree as ET
from datetime import date
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.demo.raw_files import write_demo
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.publishing.report.cells import records
from rivertemp_pipeline.releases.lineage import ReleaseLineage
from rivertemp_pipeline.releases.release import LakeRelease
from rivertemp_pipeline.releases.report_checks import loose_figures
from rivertemp_pipeline.releases.tracing import trace
from tests.browsing import browser, opened, program  # noqa: F401
from tests.releases.released import STUDY, freeze_unaudited
from tests.studies import build, river, write_study

REPORTS = ["one", "nine", "records", "demo"]
A4_PX = 680  # within the margins
NAME = "</script><b>Río & 50% of_it</b> {rmse_c}"
FAULTS = Path(__file__).with_name("page_faults.js").read_text("utf-8")
UNFOLD = "() => document.querySelectorAll('details').forEach((each) => (each.open = true))"
POP_UPS = """() => {
  show([...views.keys()]);
  trace.showModal = () => {};
  const lists = {};
  const numbers = all("a[data-number]").map((link) => {
    if (!lists[link.dataset.from]) {
      link.click();
      const lines = (name) => all("li", field(name)).map((item) => item.textContent);
      lists[link.dataset.from] = [lines("fits"), lines("raw")];
    }
    return [link.dataset.number, link.dataset.from];
  });
  return JSON.stringify({ numbers, lists });
}"""


def study_of(name, folder, request):
    if name == "one":
        days = river(600)
        days.loc[100:119, "water_temp_c"] = None
        days.loc[300, "water_temp_c"] = 85
        standards = [{"name": "Trout", "statistic": "weekly_mean", "limit_c": 17}]
        settings = {"stations": [{"station": "a", "name": NAME}], "standards": standards, "backtests": 1}
        return write_study(folder, {"a": days}, models=["persistence", "ridge"], **settings)
    if name == "records":  # weekly samples, and more years than fit across a page
        rivers = {"weekly": river(700)[::7], "long": river(31 * 365, start="1990-01-01")}
        settings = {"models": [], "sources": [{"path": "{station}.csv", "stamp_type": "day"}]}
        return write_study(folder, {n: days.iloc[:, :2] for n, days in rivers.items()}, **settings)
    if name == "nine":
        stations = request.getfixturevalue("shared") / "data/rivers/us9/stations.csv"
        settings = STUDY | {"models": ["persistence", "lstm", "xlstm"], "epochs": 1, "reconstruction": False}
        return write_study(
            folder, stations=str(stations), **settings | {"schemes": ["no_discharge", "with_discharge"]}
        )
    # The demo's records and models, with next to no training.
    file = write_demo(folder, date(2026, 1, 5))
    demo = yaml.safe_load(file.read_text()) | {"epochs": 1, "grid": STUDY["grid"], "schemes": "no_discharge"}
    demo["models"] = [
        m if isinstance(m, str) else m | {"pinn_epochs": 1, "hybrid_epochs": 1} for m in demo["models"]
    ]
    demo["attribution"] = False
    for station in demo["stations"]:
        station.pop("reach", None)
    file.write_text(yaml.safe_dump(demo))
    return file


@pytest.fixture(scope="module")
def released(tmp_path_factory, request):
    """By name, a study's file and its release. Each is built once, when it is first asked for."""

    @cache
    def release(name):
        study = study_of(name, tmp_path_factory.mktemp(f"{name}'s "), request)
        workspace = build(study, study.parent / "lake")
        freeze_unaudited(workspace, "v1")
        return study, LakeRelease(workspace.lake, workspace.study.name, "v1")

    return release


def report_of(release):
    return release.lake.root / release.study / "releases/v1/report.html"


def export(study, *arguments):
    result = CliRunner().invoke(app, ["export", str(study), *arguments, "--lake", str(study.parent / "lake")])
    assert result.exit_code == 0, result.exception
    return result.stdout_bytes


def saved(page, name, form):
    with page.expect_download() as download:
        page.click(f"[data-name={name}] [data-save={form}]")
    return download.value.path().read_bytes()


def dots_per_inch(png):
    return round(struct.unpack(">I", png.partition(b"pHYs")[2][:4])[0] * 0.0254)


@pytest.mark.parametrize("name", REPORTS)
def test_nothing_is_clipped_empty_or_broken_on_a_phone_a_screen_or_paper(browser, released, name):  # noqa: F811
    for width in (390, 1280):
        with opened(browser, report_of(released(name)[1]), width) as page:
            if width == 1280:
                assert page.locator("#findings").bounding_box()["height"] < 760
            page.evaluate("show([...views.keys()])")
            page.evaluate(UNFOLD)
            assert page.evaluate(FAULTS) == []
    with opened(browser, report_of(released(name)[1]), A4_PX) as page:
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate(FAULTS) == []
        assert page.locator("details:not([open])").count() == 0
        assert page.locator("article").count() == len(released(name)[1].manifest.study["stations"])


def test_the_latex_of_every_table_shown_compiles_within_the_margins(released, tmp_path):
    tables = []
    for name in REPORTS:
        page = released(name)[1].page()
        own = re.findall(r'data-save="tex" value="([^"]*)"', page)
        assert (
            len(own) == page.count('<details class="table"') - page.count("It is too long for this page") > 5
        )
        tables += map(html.unescape, own)
    tables.append(export(released("demo")[0], "groups", "--format", "latex").decode())
    start = r"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(start + "\n".join(tables) + r"\end{document}", "utf-8")
    command = [program("pdflatex"), "-draftmode", "-interaction=batchmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "all.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert re.findall(r"Overfull \\hbox.*\n.*", log) == []
    assert not re.search(r"\\_", "".join(table for table in tables if "of\\_it" not in table))  # code names


@pytest.mark.parametrize("name", REPORTS)
def test_the_pop_up_and_the_audit_name_the_same_fits_and_raw_files_for_every_number(browser, released, name):  # noqa: F811
    release = released(name)[1]
    with opened(browser, report_of(release)) as page:
        shown = json.loads(page.evaluate(POP_UPS))
    assert {number for number, _ in shown["numbers"]} == set(dict(release.printed_numbers()))
    lineage, rows, traced = ReleaseLineage(release), {}, {}
    own = cache(lineage.own)
    for path, table in release.manifest.tables.items():
        frame = release.frame(path)
        rows |= dict(zip(numbers.row_ids(table, frame), records(frame), strict=True))
    for number, sources in shown["numbers"]:
        fits, raw = shown["lists"][sources]
        named = sorted(fits), sorted(line.split()[-1] for line in raw)
        (row, _, column), path = number.rpartition("/"), release.table_path(numbers.table_of(number))
        files = own(path, lineage.subject(path, rows[row], column)).values()
        assert named[0] == sorted(file.path for file in files if file.stage.startswith("fits/")), number
        assert named[1] == sorted(file.sha256 for file in files if file.stage == "raw") != [], number
        if rows[row].get("station"):
            traced[path, column == "p_holm"] = number, named
    for number, named in traced.values():  # the whole command takes too long for every number
        chain = trace(release, number)
        assert named == (
            sorted(fit["path"] for fit in chain["fits"]),
            sorted(raw["sha256"] for raw in chain["raw"]),
        )
    assert not list(loose_figures(release, ""))  # or a later audit would take such a report for altered


def test_holms_p_rests_on_every_model_and_the_gain_from_physics_on_the_twins_alone(released):
    release, hybrid = released("demo")[1], "pinn_lstm/no_discharge"
    gain = trace(release, f"physics/station/city/{hybrid}/past/1/gain_c")
    assert {fit["path"].split("/")[2] for fit in gain["fits"]} == {"pinn_lstm", "pinn_lstm_no_physics"}
    assert [raw["name"] for raw in gain["raw"]] == ["city.csv"]
    test = f"diebold_mariano/city/persistence/{hybrid}/persistence/past/1"
    assert [raw["name"] for raw in trace(release, f"{test}/p_value")["raw"]] == ["city.csv"]
    assert "dam.csv" in [raw["name"] for raw in trace(release, f"{test}/p_holm")["raw"]]  # by the ensemble


def test_a_number_of_us9_leads_to_the_raw_files_of_its_own_stations(released, shared):
    release = released("nine")[1]
    sites = release.manifest.study["stations"]
    hashes = {
        s["station"]: sha256((shared / f"data/rivers/us9/{s['station']}.csv").read_bytes()) for s in sites
    }
    lineage = ReleaseLineage(release)
    for path in release.manifest.tables:
        for subject, _ in lineage.by_subject(path, release.frame(path)):
            raw = {record.sha256 for record in lineage.own(path, subject).values() if record.stage == "raw"}
            own = [
                s
                for s in sites
                if subject.station in (None, s["station"]) and subject.group in (None, s["group"])
            ]
            assert raw and raw <= {hashes[site["station"]] for site in own}


def test_the_pop_ups_command_works_as_pasted_and_the_page_names_its_release(browser, released):  # noqa: F811
    release = released("one")[1]
    with opened(browser, report_of(release)) as page:
        assert re.search(r"Built on \d+ \w+ 20\d\d · Release v1", page.inner_text("header"))
        link = page.locator("#findings a[data-number$=rmse_c]").first
        link.click()
        _, *words = shlex.split(page.inner_text("[data-field=command]"))
        result = CliRunner().invoke(app, words)
        assert result.stdout.startswith(f"{link.inner_text()} = metrics/study/ridge")
        assert page.inner_text("[data-field=fits]") in result.stdout
    with opened(browser, release.lake.root / "test/report.html") as page:
        page.click("#findings a[data-number]")
        assert "not a release yet" in page.inner_text("dialog") and "rivertemp audit" not in page.inner_text(
            "dialog"
        )


def test_a_station_is_found_by_search_or_on_the_map_and_its_flags_are_explained(browser, released):  # noqa: F811
    with opened(browser, report_of(released("demo")[1])) as page:
        page.click(".map a[href$=city]")
        page.locator("article h3", has_text="Simulated city reach").wait_for()
        page.fill("#search", "HEADW")
        page.click(".list li:visible a")
        page.locator("article h3", has_text="Simulated headwater").wait_for()
        assert page.locator(".list li:visible").count() == page.locator(".map a:visible").count() == 1
        assert "Error code: the sensor's sign of a fault" in page.inner_text(
            "[data-name=gaps-and-flags-headwater]"
        )

    with opened(browser, report_of(released("one")[1])) as page:
        assert page.inner_text("article h3") == NAME and "Trout" in page.inner_text("[data-name=weeks-a]")
        chart = page.locator("[data-name=record-a]")
        chart.scroll_into_view_if_needed()
        box = chart.locator(".u-over").bounding_box()

        def point_at(share):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + 50)

        point_at(110 / 599)
        assert (
            chart.locator("output").inner_text()
            == "Gap: the source has no readings (2019-04-11 to 2019-04-30)"
        )
        point_at(200 / 599), page.mouse.down(), point_at(210 / 599), page.mouse.up(), point_at(0.5)
        assert f"{river(600)['water_temp_c'][205]:.2f} °C" in chart.locator(".u-legend").inner_text()
        assert "2019-07-25" in chart.locator(".u-legend").inner_text()


def test_the_page_and_the_command_line_give_the_same_tables_and_figures(browser, released):  # noqa: F811
    study, release = released("one")
    with opened(browser, report_of(release)) as page:
        cells = [row.split("\t") for row in page.locator("[data-name=test-scores] tr").all_inner_texts()]
        table = saved(page, "test-scores", "csv").removeprefix("\ufeff".encode())
        assert table == export(study, "test-scores")
        assert pd.read_csv(io.BytesIO(table), header=None, dtype=str).to_numpy().tolist() == cells
        assert saved(page, "gaps-and-flags-a", "tex") == export(
            study, "gaps-and-flags", "--station", "a", "--format", "latex"
        )
        assert saved(page, "overview", "svg") == export(study, "overview", "--format", "svg")
        pngs = [saved(page, "overview", "png"), export(study, "overview", "--format", "png")]
        assert [struct.unpack(">I", png[16:20]) for png in pngs] == [(4.5 * 300,)] * 2
        pngs += [saved(page, "filled-a", "png"), export(study, "filled", "--format", "png")]
        assert list(map(dots_per_inch, pngs)) == [300] * 4
        for svg in (saved(page, "weeks-a", "svg"), export(study, "weeks", "--format", "svg")):
            assert "Trout" in "".join(ET.fromstring(svg).itertext())
    result = CliRunner().invoke(app, ["export", str(study), "test-score", "--lake", str(release.lake.root)])
    assert "test-scores" in str(result.exception)


def test_the_papers_are_only_in_studies_that_have_their_models(released):
    asked = {name: re.findall(r"after the (\w+) paper", released(name)[1].page()) for name in REPORTS}
    assert {name: set(papers) for name, papers in asked.items() if papers} == {
        "nine": {"Yangtze"},
        "demo": {"Yangtze", "Catu"},
    }
    assert released("demo")[1].page().count("physics-informed") == 1  # not of the twin


def test_a_stored_table_that_the_report_does_not_show_is_exported_whole_as_latex(released):
    latex = export(released("records")[0], "daily", "--station", "weekly", "--format", "latex").decode()
    assert latex.count("weekly & 20") >= 100 and "Water temperature" in latex
