import json
import shutil
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import usgs_api
from rivertemp_pipeline.sources.protocol import Site
from rivertemp_pipeline.sources.usgs import UsgsSource
from tests.fakes import server
from tests.fakes.collecting import SITE, everything_in, rows_of, values_of
from tests.fakes.simulation import simulated_days
from tests.fakes.usgs import UNKNOWN_SITE
from tests.studies import build, export, write_study

GAUGE = UsgsSource(site="01426500", start="2022-01-01", end="2022-06-30")
WATER = "water_temp_c"


def assert_true_to_the_river(lake, source, files, last, variable=WATER):
    found, truth = values_of(lake, source, files, variable), simulated_days(source.start, last)[variable]
    assert list(found.index) == list(truth.index)
    assert found.to_numpy() == pytest.approx(truth.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("variable", [WATER, "water_temp_min_c", "water_temp_max_c", "discharge_m3s"])
def test_unsorted_pages_give_every_day_once_in_si_units(services, lake, variable):
    services.usgs.page_rows = 400
    files = GAUGE.collect(lake, SITE, []).files
    assert len(files) == 3
    assert_true_to_the_river(lake, GAUGE, files, GAUGE.end, variable)


def test_a_real_reply_with_ice_reads_as_its_own_text_says(shared):
    document = json.loads((shared / "samples/usgs/daily_06214500_00060_ice_null.json").read_bytes())
    rows = usgs_api.read(document, "sample").set_index("date")
    assert rows.index.is_monotonic_increasing
    assert rows.loc["2026-01-16", "discharge_m3s"] == pytest.approx(79.8535, abs=1e-4)  # 2820 ft³/s
    assert pd.isna(rows.loc["2026-01-23", "discharge_m3s"])
    assert rows.loc["2026-01-23", "fault"] == "ice"


def test_a_reply_of_the_continuous_collection_is_refused_as_such(shared):
    replies = json.loads((shared / "samples/usgs/waterdata_ogc_fixtures.json").read_bytes())
    with pytest.raises(RivertempError, match="holds instantaneous values"):
        usgs_api.read(replies["continuous"], "sample")


def test_codes_never_become_values_and_an_estimated_temperature_is_not_an_observation(services, lake):
    services.usgs.changes = {
        ("flow", "2022-01-01"): {"value": "-999999", "qualifier": ["ICE"]},
        ("flow", "2022-01-02"): {"qualifier": ["ESTIMATED"]},
        ("mean", "2022-01-01"): {"value": None, "qualifier": ["EQUIP"]},
        ("mean", "2022-01-02"): {"qualifier": ["ESTIMATED"]},
    }
    rows = rows_of(lake, GAUGE, GAUGE.collect(lake, SITE, []).files).set_index(["probe", "date"])
    assert list(rows["fault"].dropna()) == ["ice", "equip", "estimated"]
    assert list(rows.loc["flow", "discharge_m3s"].isna()[:3]) == [True, False, False]
    assert list(rows.loc["mean", WATER].isna()[:3]) == [True, False, False]


def test_several_sensors_are_told_apart_and_one_can_be_chosen(services, lake):
    services.usgs.series["bottom"] = ("00010", "00003", WATER, -3)
    files = GAUGE.collect(lake, SITE, []).files
    rows = GAUGE.read(lake.read(files[0].path), files[0].name, SITE)
    assert set(rows.dropna(subset=WATER)["probe"]) == {"mean", "bottom"}
    assert "'bottom', 'mean'" in rows.attrs["notes"][0]
    top = GAUGE.model_copy(update={"series": ("mean",)})
    assert_true_to_the_river(lake, top, files, top.end)
    assert_true_to_the_river(lake, top, files, top.end, "discharge_m3s")
    with pytest.raises(RivertempError, match="unknown series 'botom'; did you mean 'bottom'"):
        GAUGE.model_copy(update={"series": ("botom",)}).collect(lake, SITE, files)


def test_asking_again_fetches_only_recent_days_and_changes_nothing(services, lake):
    files = GAUGE.collect(lake, SITE, []).files
    kept = list(lake.files("_raw"))
    assert GAUGE.collect(lake, SITE, files).files == files
    provisional, modified, recent = (request.query for request in services.usgs.requests[1:])
    assert (provisional["approval_status"], modified["last_modified"][-4:]) == ("Provisional", "Z/..")
    assert recent["time"] == "2022-05-01/2022-06-30"
    assert list(lake.files("_raw")) == kept


def test_provisional_values_are_revised_and_withdrawn_however_old(services, lake):
    services.usgs.provisional_from = "2022-02-10"
    files = GAUGE.collect(lake, SITE, []).files
    services.usgs.changes = {("mean", "2022-02-11"): {"value": "1.5"}, ("mean", "2022-02-12"): None}
    services.usgs.provisional_from = "2022-06-01"
    files = GAUGE.collect(lake, SITE, files).files
    water = values_of(lake, GAUGE, files, WATER)
    assert water["2022-02-11"] == 1.5
    assert pd.Timestamp("2022-02-12") not in water.index
    assert len(water) == 180
    GAUGE.collect(lake, SITE, files)
    assert services.usgs.requests[-1].query["time"] == "2022-05-01/2022-06-30"  # nothing older has changed


def test_temperatures_published_late_beside_approved_discharge_are_fetched(services, lake, tmp_path):
    source = UsgsSource(site="01426500", start="2021-01-01", end="2022-09-30")
    late = pd.date_range("2022-01-01", "2022-09-30").strftime("%Y-%m-%d")
    services.usgs.changes = {("mean", day): None for day in late}
    files = source.collect(lake, SITE, []).files
    assert len(values_of(lake, source, files, WATER)) == 365
    services.usgs.changes = {("flow", "2021-03-04"): {"value": "0"}}
    files = source.collect(lake, SITE, files).files
    assert len(values_of(lake, source, files, WATER)) == 638
    assert_true_to_the_river(lake, source, files, source.end)
    assert values_of(lake, source, files, "discharge_m3s")["2021-03-04"] == 0


def test_rows_that_are_only_stamped_anew_change_nothing(services, lake):
    files = GAUGE.collect(lake, SITE, []).files
    services.usgs.changes = {("mean", "2022-01-05"): {"id": "another"}}
    assert GAUGE.collect(lake, SITE, files).files == files


def gauges(count):
    sites = [replace(SITE, station=f"014265{number:02}") for number in range(count)]
    return GAUGE.model_copy(update={"site": None}), sites


def test_many_gauges_are_refreshed_by_a_few_requests_and_each_gets_its_own_rows(services, lake):
    source, sites = gauges(12)
    services.usgs.provisional_from = "2022-04-01"
    held = [source.collect(lake, site, []).files for site in sites]
    services.usgs.requests.clear()
    services.usgs.changes = {
        ("01426503", "mean", "2022-01-10"): {"value": "1.5"},
        ("01426507", "mean", "2022-04-10"): None,
        ("01426509", "flow", "2022-06-10"): {"unit_of_measure": "ac-ft"},
    }
    now = [source.collect(lake, site, files) for site, files in zip(sites, held, strict=True)]
    assert [number for number in range(12) if now[number].files != held[number]] == [3, 7]
    assert [number for number in range(12) if now[number].warnings] == [9]
    assert values_of(lake, source, now[3].files, WATER)["2022-01-10"] == 1.5
    assert set(rows_of(lake, source, now[3].files)["station"]) == {"01426503"}
    assert len(values_of(lake, source, now[7].files, WATER)) == 180
    assert len(services.usgs.requests) == 4 + 3  # the gauge with a fault tries for itself


def test_a_listing_with_no_note_is_not_downloaded_again_and_gets_what_it_missed(services, lake):
    files = GAUGE.collect(lake, SITE, []).files
    shutil.rmtree(lake.root / "_downloads")
    services.usgs.changes = {("mean", "2022-04-20"): {"value": "1.5"}}
    services.usgs.requests.clear()
    files = GAUGE.collect(lake, SITE, files).files
    assert values_of(lake, GAUGE, files, WATER)["2022-04-20"] == 1.5
    assert services.usgs.requests[-1].query["time"] == "2022-04-01/2022-06-30"


def test_files_that_were_freed_before_their_station_listed_them_are_fetched_again(services, lake):
    source, sites = gauges(2)
    held = [source.collect(lake, site, []).files for site in sites]
    services.usgs.changes = {("mean", "2022-02-20"): {"value": "1.5"}}
    listed = {file.path for file in [*source.collect(lake, sites[0], held[0]).files, *held[1]]}
    for path in set(lake.files("_raw")) - listed:
        lake.remove(path)
    files = source.collect(lake, sites[1], held[1]).files
    assert values_of(lake, source, files, WATER)["2022-02-20"] == 1.5


def test_a_year_of_refreshes_leaves_a_file_a_month(services, lake):
    source, files = GAUGE.model_copy(update={"end": date(2022, 12, 31)}), []
    services.usgs.series = {"mean": services.usgs.series["mean"]}
    for day in pd.date_range("2022-01-04", "2022-12-31", freq="19D"):
        services.usgs.last_day = f"{day:%Y-%m-%d}"
        files = source.collect(lake, SITE, files).files
    assert len(files) <= 12
    assert_true_to_the_river(lake, source, files, "2022-12-31")


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(0, 80), st.integers(0, 100), st.integers(0, 200)), min_size=2, max_size=3)
)
def test_any_history_of_periods_ends_as_a_first_download_would(services, tmp_path_factory, steps):
    lake, files = Lake(tmp_path_factory.mktemp("lake")), []
    for start, length, provisional in steps:
        first = date(2022, 1, 1) + timedelta(start)
        services.usgs.provisional_from = str(date(2022, 1, 1) + timedelta(provisional))
        source = GAUGE.model_copy(update={"start": first, "end": first + timedelta(length)})
        files = source.collect(lake, SITE, files).files
    assert_true_to_the_river(lake, source, files, source.end)


CHANGE = st.tuples(
    st.sampled_from(["01426500", "01426501"]), st.integers(0, 119), st.sampled_from([0, 1, None])
)


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(CHANGE, max_size=3), min_size=2, max_size=2))
def test_any_revisions_end_as_a_first_download_would(services, tmp_path_factory, rounds):
    lake, (source, sites), held = Lake(tmp_path_factory.mktemp("lake")), gauges(2), {}
    source = source.model_copy(update={"start": date(2021, 11, 15), "end": date(2022, 3, 14)})
    usgs = services.usgs
    usgs.series, usgs.changes, usgs.provisional_from = {"mean": usgs.series["mean"]}, {}, "2021-12-15"
    for changes in [[], *rounds]:
        for gauge, days, value in changes:
            day = str(source.start + timedelta(days))
            withdrawn = value is None and day >= usgs.provisional_from
            usgs.changes[gauge, "mean", day] = None if withdrawn else {"value": value}
        for site in sites:
            held[site.station] = source.collect(lake, site, held.get(site.station, [])).files
    for site in sites:
        fresh = Lake(tmp_path_factory.mktemp("fresh"))
        expected = values_of(fresh, source, source.collect(fresh, site, []).files, WATER)
        assert values_of(lake, source, held[site.station], WATER).equals(expected)


def test_another_gauge_takes_nothing_from_the_last_one(services, lake):
    files = GAUGE.collect(lake, SITE, []).files
    other = GAUGE.model_copy(update={"site": "02334430"})
    services.disconnect()
    with pytest.raises(RivertempError, match="holds nothing"):
        other.collect(lake, SITE, files)
    services.connect()
    assert set(rows_of(lake, other, other.collect(lake, SITE, files).files)["station"]) == {"02334430"}


def test_a_damaged_raw_file_is_fetched_again(services, lake):
    files = GAUGE.collect(lake, SITE, []).files
    (lake.root / files[0].path).write_bytes(b"{")
    assert_true_to_the_river(lake, GAUGE, GAUGE.collect(lake, SITE, files).files, GAUGE.end)


@pytest.mark.parametrize("zone", ["Pacific/Guam", "America/New_York", "Pacific/Pago_Pago", None])
def test_a_day_that_is_not_over_is_left_out(services, lake, zone):
    services.usgs.last_day = "9999"
    source = UsgsSource(site="01426500", start=datetime.now(UTC).date() - timedelta(9))
    last = values_of(lake, source, source.collect(lake, Site("river", timezone=zone), []).files, WATER).index[
        -1
    ]
    assert 1 <= (datetime.now(ZoneInfo(zone or "Pacific/Pago_Pago")).date() - last.date()).days <= 2


@pytest.mark.parametrize(
    "site",
    [
        replace(SITE, labels={"usgs_site": "01426500"}),
        replace(SITE, labels={"usgs_site": "1426500"}),
        replace(SITE, station="usgs-01426500"),
    ],
)
def test_the_site_number_may_come_from_the_station_table(services, lake, site):
    GAUGE.model_copy(update={"site": None}).collect(lake, site, [])
    assert services.usgs.requests[0].query["monitoring_location_id"] == "USGS-01426500"


def test_a_missing_or_unknown_site_is_named(services, lake):
    with pytest.raises(RivertempError, match="river has no USGS site number"):
        UsgsSource().collect(lake, SITE, [])
    with pytest.raises(
        RivertempError, match=f"no daily water temperature or discharge at site {UNKNOWN_SITE}"
    ):
        UsgsSource(site=UNKNOWN_SITE).collect(lake, SITE, [])
    with pytest.raises(ValueError, match="not a USGS site number"):
        UsgsSource(site="0142&limit=1")


def test_an_unknown_unit_is_not_guessed(services, lake):
    services.usgs.changes = {("flow", "2022-01-05"): {"unit_of_measure": "ac-ft"}}
    with pytest.raises(RivertempError, match=r"USGS.*unknown unit 'ac-ft'"):
        GAUGE.collect(lake, SITE, [])


def test_the_key_goes_to_the_service_and_nowhere_else(services, lake, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("API_USGS_PAT", "t0psecret\n")
    elsewhere = services.open_meteo
    link = {"rel": "next", "href": f"{elsewhere.url}/items?time=2022-01-01/2022-01-01"}
    services.usgs.faults.append(
        lambda response: server.as_json({**json.loads(response.body), "links": [link]})
    )
    files = GAUGE.collect(lake, SITE, []).files
    said = []
    for fault in (
        server.status(400, {"description": "t0psecret?"}),
        server.status(302, Location=elsewhere.url),
    ):
        services.usgs.outage = fault
        said += GAUGE.collect(lake, SITE, files).warnings
    assert {request.headers["x-api-key"] for request in services.usgs.requests} == {"t0psecret"}
    assert len(said) == 2
    assert not elsewhere.requests
    assert b"t0psecret" not in everything_in(lake.root) + f"{said}{caplog.text}".encode()


def test_pages_that_lead_in_a_circle_are_refused(services, lake):
    page = {"features": [], "links": [{"rel": "next", "href": "/items?cursor=1"}]}
    services.usgs.outage = server.status(200, page)
    with pytest.raises(RivertempError, match="endless series of pages"):
        GAUGE.collect(lake, SITE, [])


def test_a_site_number_alone_leads_to_clean_days_and_a_refresh_redoes_nothing(services, tmp_path):
    services.usgs.series["bottom"] = ("00010", "00003", WATER, -0.4)
    services.usgs.changes = {
        ("bottom", "2022-03-01"): {"value": None, "qualifier": ["EQUIP"]},
        ("bottom", "2022-03-02"): None,
        ("mean", "2022-03-02"): {"qualifier": ["ESTIMATED"]},
    }
    sources = [{"kind": kind, "start": "2022-01-01", "end": "2022-06-30"} for kind in ("usgs", "open_meteo")]
    study = write_study(tmp_path, stations=["01426500"], sources=sources, models=[])
    workspace = build(study, tmp_path / "lake", until="daily")
    daily, truth = export(workspace, "daily").set_index("date"), simulated_days("2022-01-01", "2022-06-30")
    expected = truth[WATER] - 0.2
    expected["2022-03-01"], expected["2022-03-02"] = truth.loc["2022-03-01", WATER], float("nan")
    assert list(daily[WATER]) == pytest.approx(list(expected), nan_ok=True)
    assert list(daily["air_temp_c"]) == list(truth["air_temp_c"])

    readings = workspace.lake.require(workspace.path("readings", "01426500"))
    asked = len(services.usgs.requests)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(UsgsSource, "refresh_after", timedelta(0))
        build(study, tmp_path / "lake", until="daily")
    assert len(services.usgs.requests) > asked
    assert workspace.lake.require(readings.path) == readings
