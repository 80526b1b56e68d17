import re

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.chains import describe
from rivertemp_pipeline.releases.claims import check_claims
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.lineage import Lineage
from rivertemp_pipeline.releases.release import LakeRelease
from rivertemp_pipeline.releases.report_checks import loose_figures
from rivertemp_pipeline.releases.tracing import look_up, trace
from tests.releases.released import EAST, MEAN, STUDY, freeze_unaudited
from tests.studies import build, river, write_study


def test_a_chain_counts_the_days_that_its_number_is_about(release):
    for number, count in (
        ("diebold_mariano/east/persistence/lstm/no_discharge/persistence/past/1/rmse_c", "days"),
        ("validation/lstm/no_discharge/rmse_c", "days"),
        ("groups/study/lstm/no_discharge/all/mean_error_c", "count"),
        ("monthly_peaks/east/lstm/no_discharge/2020-03-01/predicted_c", "days"),
    ):
        chain = trace(release, number)
        own = [entry for entry in chain["predictions"] if "/lstm/" in entry["path"]]
        assert sum(entry["rows" if count == "count" else "days"] for entry in own) == chain["row"][count] > 0


def test_a_chain_shows_each_stations_figure_and_only_its_selected_fit(release):
    chain = trace(release, MEAN)
    assert (
        chain["by_station"]["east"]["rmse_c"] + chain["by_station"]["west"]["rmse_c"]
    ) / 2 == pytest.approx(chain["value"])
    fits = [line for line in describe(chain) if "best of 2 on validation" in line]
    assert len(fits) == "\n".join(describe(chain)).count(".safetensors") == 2
    assert f"window {trace(release, EAST.replace('rmse_c', 'window'))['printed']}," in fits[0]


def test_a_number_of_every_table_can_be_traced(release):
    for path in release.manifest.tables:
        ids = release.numbers(path).index
        for number in ids[:1].union(ids[-1:]):
            assert re.search(r"raw +/.*(east|west)\.csv", "\n".join(describe(trace(release, number))))


def test_a_number_is_traced_to_its_own_fit_and_raw_file(original, release):
    chain = trace(release, EAST)
    rows = release.frame("test/predictions/lstm/no_discharge/east.parquet").query(
        "selected and split == 'test'"
    )
    assert chain["value"] == pytest.approx(((rows["predicted_c"] - rows["observed_c"]) ** 2).mean() ** 0.5)
    (forecasts,), (raw,), (windows,) = chain["predictions"], chain["raw"], chain["windows"]
    assert forecasts["rows"] == chain["row"]["days"] == len(rows)
    assert {fit["task"]["window"]: fit["selected"] for fit in chain["fits"]} == {
        window: window == rows["window"].iloc[0] for window in (5, 8)
    }
    assert set(windows["mean"]) == {"water_temp_c", "air_temp_c"}
    assert (raw["origin"], raw["sha256"]) == (
        str(original / "east.csv"),
        sha256((original / "east.csv").read_bytes()),
    )
    assert MEAN in look_up(release, trace(release, MEAN)["printed"])
    assert EAST in look_up(release, f"{chain['value']:.7f}")
    for text in ("nan", "1e999", "0,749"):
        with pytest.raises(RivertempError, match="neither a number"):
            look_up(release, text)


def test_claims_hold_to_their_printed_precision(release):
    value = trace(release, MEAN)["value"]
    claimed = [f"{value:.1f}", f"{value:.4f}", f"{value + 0.002:.3f}"]
    text = "id,value\n" + "".join(f"{MEAN},{claim}\n" for claim in claimed) + "metrics/none/rmse_c,1\n"
    assert [claim.holds for claim in check_claims(release, text.encode(), "claims.csv")] == [
        True,
        True,
        False,
        False,
    ]


def test_every_number_in_a_us9_report_leads_to_the_raw_files_of_its_stations(shared, tmp_path):
    folder = shared / "data/rivers/us9"
    settings = STUDY | {
        "models": ["persistence", "lstm", "xlstm"],
        "epochs": 1,
        "schemes": ["no_discharge", "with_discharge"],
    }
    workspace = build(
        write_study(tmp_path, stations=str(folder / "stations.csv"), **settings), tmp_path / "lake"
    )
    freeze(workspace, "v1")
    release = LakeRelease(workspace.lake, "test", "v1")
    hashes = {name: sha256((folder / f"{name}.csv").read_bytes()) for name in workspace.study.by_station}
    printed, lineage, walked = dict(release.printed_numbers()), Lineage(release.manifest), 0
    for path in release.manifest.tables:
        values = release.numbers(path).to_dict()
        for subject, ids in lineage.by_subject(path, release.frame(path)):
            raw = {record.sha256 for record in lineage.own(path, subject).values() if record.stage == "raw"}
            stations = [
                entry.station
                for entry in workspace.study.stations
                if subject.station in (None, entry.station) and subject.group in (None, entry.group)
            ]
            assert raw and raw <= {hashes[station] for station in stations}
            for number in printed.keys() & ids:
                assert numbers.agrees(printed[number], values[number])
                walked += 1
    assert walked == len(printed) > 500
    assert not list(loose_figures(release, ""))  # or a later audit would take such a report for altered


def test_a_southern_summer_is_traced_to_its_own_days_without_a_latitude(tmp_path):
    study = write_study(tmp_path, {"a": river(start="2019-07-02")}, test_start="2020-01-20")
    workspace = build(study, tmp_path / "lake")
    freeze_unaudited(workspace, "v1")
    number = "metrics/station/a/persistence/no_discharge/test/past/1/summer/rmse_c"
    chain = trace(LakeRelease(workspace.lake, "test", "v1"), number)
    assert chain["predictions"][0]["rows"] == chain["row"]["days"] == 12 + 29
