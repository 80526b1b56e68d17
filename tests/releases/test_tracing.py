import re

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.releases.chains import describe
from rivertemp_pipeline.releases.claims import check_claims
from rivertemp_pipeline.releases.release import LakeRelease
from rivertemp_pipeline.releases.tracing import look_up, trace
from tests.releases.released import EAST, MEAN, freeze_unaudited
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


def test_a_southern_summer_is_traced_to_its_own_days_without_a_latitude(tmp_path):
    study = write_study(tmp_path, {"a": river(start="2019-07-02")}, test_start="2020-01-20")
    workspace = build(study, tmp_path / "lake")
    freeze_unaudited(workspace, "v1")
    number = "metrics/station/a/persistence/no_discharge/test/past/1/summer/rmse_c"
    chain = trace(LakeRelease(workspace.lake, "test", "v1"), number)
    assert chain["predictions"][0]["rows"] == chain["row"]["days"] == 12 + 29
