import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.sources import inmet, service
from rivertemp_pipeline.sources.inmet import InmetSource
from rivertemp_pipeline.sources.protocol import Site
from tests.fakes import server
from tests.fakes.collecting import rows_of
from tests.fakes.inmet import extracts, zipped
from tests.fakes.simulation import simulated_days

BAHIA = Site("river", timezone="America/Bahia")
FEIRA = InmetSource(site="A413", start="2022-01-01", end="2022-12-30")
SALVADOR = FEIRA.model_copy(update={"site": "A401"})


@pytest.fixture
def portal(services):
    services.inmet.zips[2022] = zipped(extracts(["A401", "A413"], 2022, "01-31"))
    return services.inmet


def test_the_last_local_day_takes_its_evening_from_the_next_years_zip(services, lake):
    source = InmetSource(site="a413", start="2022-12-01", end="2022-12-31")
    services.inmet.zips[2023] = zipped(extracts(["A413"], 2023, "01-02"))
    rows = rows_of(lake, source, source.collect(lake, BAHIA, []).files, BAHIA).dropna(subset="air_temp_c")
    by_day = rows.groupby(rows["time"].dt.tz_convert("America/Bahia").dt.date)["air_temp_c"]
    assert set(by_day.count()) == {24}
    assert list(by_day.mean()) == pytest.approx(
        list(simulated_days("2022-12-01", "2022-12-31")["air_temp_c"])
    )


def test_a_real_stations_file_is_kept_byte_for_byte(services, lake, shared):
    files = {f"2022/{path.name}": path.read_bytes() for path in (shared / "samples/inmet").glob("*2022.CSV")}
    services.inmet.zips[2022] = zipped(files)
    (file,) = FEIRA.collect(lake, BAHIA, []).files
    assert "_A413_" in file.name
    assert lake.read(file.path) == files[f"2022/{file.name}"]
    assert rows_of(lake, FEIRA, [file], BAHIA)["time"].min() == pd.Timestamp("2022-01-01T03:00Z")


def test_one_download_serves_all_stations_even_at_the_same_moment(portal, lake):
    with ThreadPoolExecutor(4) as pool:
        listings = list(pool.map(lambda source: source.collect(lake, BAHIA, []).files, [FEIRA, SALVADOR] * 2))
    assert [files[0].name.split("_")[3] for files in listings] == ["A413", "A401"] * 2
    assert len(portal.requests) == 1


def test_a_cut_transfer_resumes_even_in_a_later_build(portal, lake, monkeypatch):
    portal.faults.extend([server.cut, server.cut])
    with monkeypatch.context() as patch, pytest.raises(RivertempError, match="interrupted"):
        patch.setattr(service, "ATTEMPTS", 1)
        FEIRA.collect(lake, BAHIA, [])
    portal.faults.append(server.status(503))
    with pytest.raises(RivertempError, match="interrupted"):
        FEIRA.collect(lake, BAHIA, [])
    assert FEIRA.collect(lake, BAHIA, []).files
    assert portal.bytes_sent == len(portal.zips[2022]) + len(b"{}")


@pytest.mark.parametrize("honours_if_range", [True, False])
def test_halves_of_two_versions_are_never_joined(portal, lake, honours_if_range):
    newer = extracts(["A413"], 2022, "03-31")

    def republish(response):
        portal.zips[2022] = zipped(newer)
        return server.cut(response)

    if not honours_if_range:
        respond = portal.respond
        portal.respond = lambda request: respond(
            replace(request, headers={k: v for k, v in request.headers.items() if k != "if-range"})
        )
    portal.faults.append(republish)
    (file,) = FEIRA.collect(lake, BAHIA, []).files
    assert lake.read(file.path) == newer[file.name]


def test_an_open_year_is_fetched_again_only_when_it_has_changed(portal, lake, monkeypatch):
    monkeypatch.setattr(inmet, "_today", lambda: date(2022, 3, 10))
    files = FEIRA.collect(lake, BAHIA, []).files
    portal.faults.append(server.cut)  # would force a retry, if the body were read
    assert FEIRA.collect(lake, BAHIA, files).files == files
    assert len(portal.requests) == 2
    portal.zips[2022] = zipped(extracts(["A413"], 2022, "01-31") | extracts(["A413"], 2022, "02-28"))
    assert [file.name[-14:] for file in FEIRA.collect(lake, BAHIA, files).files] == ["28-02-2022.CSV"]
    assert lake.read(files[0].path)


def test_a_year_not_yet_published_is_no_fault_and_a_lost_one_is(portal, lake, monkeypatch):
    source = FEIRA.model_copy(update={"end": date(2023, 1, 10)})
    portal.zips[2023] = None
    assert "HTTP 404 (for 2023)" in source.collect(lake, BAHIA, []).warnings[0]
    monkeypatch.setattr(inmet, "_today", lambda: date(2023, 1, 20))
    assert not source.collect(lake, BAHIA, []).warnings


def test_damage_to_the_lake_is_mended(portal, lake):
    files = FEIRA.collect(lake, BAHIA, []).files
    content = lake.read(files[0].path)
    for path in lake.files("_raw"):
        (lake.root / path).write_bytes(b"PK")
    assert lake.read(FEIRA.collect(lake, BAHIA, files).files[0].path) == content


def test_a_zip_that_was_freed_is_fetched_again_only_for_a_new_station(portal, lake, monkeypatch):
    monkeypatch.setattr(inmet, "_today", lambda: date(2022, 3, 10))
    files = FEIRA.collect(lake, BAHIA, []).files
    (archive,) = (lake.root / path for path in lake.files("_raw") if path.endswith(".zip"))
    archive.unlink()
    assert FEIRA.collect(lake, BAHIA, files).files == files
    assert not archive.exists()
    assert "_A401_" in SALVADOR.collect(lake, BAHIA, []).files[0].name


def test_a_new_version_that_has_lost_the_station_takes_nothing_away(portal, lake, monkeypatch):
    monkeypatch.setattr(inmet, "_today", lambda: date(2022, 3, 10))
    files = FEIRA.collect(lake, BAHIA, []).files
    portal.zips[2022] = zipped(extracts(["A401"], 2022, "02-28"))
    assert FEIRA.collect(lake, BAHIA, files).files == files


def test_the_last_listing_serves_offline_when_the_notes_are_gone(services, portal, lake):
    files = FEIRA.collect(lake, BAHIA, []).files
    shutil.rmtree(lake.root / "_downloads")
    services.disconnect()
    assert FEIRA.collect(lake, BAHIA, files).files == files


def test_no_member_escapes_the_lake(portal, lake, tmp_path):
    ((name, content),) = extracts(["A413"], 2022, "01-02").items()
    for folder in ("../../../", f"{tmp_path}/", "..\\..\\..\\"):
        portal.zips[2022] = zipped({folder + name: content})
        shutil.rmtree(lake.root, ignore_errors=True)
        (file,) = FEIRA.collect(lake, BAHIA, []).files
        assert (lake.root / file.path).resolve().parents[1] == lake.root / "_raw"
        assert list(tmp_path.iterdir()) == [lake.root]


def test_a_zip_that_unpacks_past_the_limit_is_refused(portal, lake, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    portal.zips[2022] = zipped({"INMET_NE_BA_A413_X.CSV": bytes(2**21)})
    with pytest.raises(RivertempError, match=r"INMET .* unpacks to more than the limit"):
        FEIRA.collect(lake, BAHIA, [])
    assert len(portal.requests) == 1


def test_a_station_that_the_zips_lack_is_named(portal, lake):
    with pytest.raises(RivertempError, match="hold no station A999"):
        FEIRA.model_copy(update={"site": "A999"}).collect(lake, BAHIA, [])
    with pytest.raises(ValueError, match=r"bdmep\.inmet\.gov\.br"):
        InmetSource(site="83249", start="2022-01-01")


def test_requests_name_the_program_in_the_form_that_the_portal_accepts(portal, lake):
    assert FEIRA.collect(lake, BAHIA, []).files
    assert re.fullmatch(
        r"Mozilla/5.0 \(compatible; rivertemp/[\w.]+\)", portal.requests[0].headers["user-agent"]
    )


@pytest.mark.parametrize("refusal", [server.reset, server.status(403), server.web_page])
def test_a_refusal_names_the_address_and_a_folder_whose_zips_count_as_downloaded(
    portal, lake, tmp_path, refusal
):
    source, portal.outage = FEIRA.model_copy(update={"path": tmp_path}), refusal
    with pytest.raises(RivertempError) as failure:
        source.collect(lake, BAHIA, [])
    assert f"{portal.url}/2022.zip " in str(failure.value) and str(failure.value).endswith(str(tmp_path))
    assert "network" not in str(failure.value)

    before = source.fingerprint(BAHIA)
    (tmp_path / "2022.zip").write_bytes(portal.zips[2022][:-100])
    assert source.fingerprint(BAHIA) != before
    with pytest.raises(RivertempError, match=r"2022.zip is a damaged ZIP; save it again"):
        source.collect(lake, BAHIA, [])
    (tmp_path / "2022 (1).zip").write_bytes(portal.zips[2022])
    os.utime(tmp_path / "2022.zip", (0, 0))
    portal.requests.clear()
    collected = source.collect(lake, BAHIA, [])
    assert collected.files[0].origin.endswith("(saved by hand)") and not collected.warnings
    shutil.rmtree(lake.root / collected.files[0].path.rpartition("/")[0])
    assert source.collect(lake, BAHIA, collected.files) == collected
    assert not portal.requests


def test_an_open_year_that_was_saved_by_hand_gives_way_to_a_later_download(
    portal, lake, tmp_path, monkeypatch
):
    source = FEIRA.model_copy(update={"path": tmp_path})
    (tmp_path / "2022.zip").write_bytes(portal.zips[2022])
    portal.zips[2022] = zipped(extracts(["A413"], 2022, "02-28"))
    endings = []
    for day in date(2022, 2, 10), date(2022, 3, 15), date(2022, 3, 16):
        monkeypatch.setattr(inmet, "_today", lambda day=day: day)
        endings += [file.name[-14:-4] for file in source.collect(lake, BAHIA, []).files]
    assert endings == ["31-01-2022", "28-02-2022", "28-02-2022"]
