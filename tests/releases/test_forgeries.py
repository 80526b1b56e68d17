"""A forger replaces files, then every hash and the seal. An audit takes seconds, so each meets several."""

import re
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.evaluation import metrics
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.release import write_archive
from rivertemp_pipeline.releases.verdict import Status
from tests.releases.released import EAST, MEAN, forged, resealed, touched

SKILL = MEAN.replace("rmse_c", "skill_pct")
METRICS, REPORT = "test/tables/metrics.parquet", "test/report.html"
PREDICTIONS = "test/predictions/lstm/no_discharge/west.parquet"


def said_of(verdict, start):
    (finding,) = [finding for finding in verdict.findings if finding.problem.startswith(start)]
    return finding


def on_another_processor(release):
    stated = release.manifest.environment
    return resealed(
        release, replace(release.manifest, environment={**stated, "processor": stated["processor"] + "x"})
    )


def with_skill_of_75(release):
    rows = release.frame(METRICS)
    rows.loc[rows["level"].eq("study") & rows["model"].eq("lstm"), "skill_pct"] = 75.0
    page = re.sub(
        r'(data-number="metrics/study/lstm/[^"]*/skill_pct"[^>]*>)[^<]*', r"\g<1>75.0", release.page()
    )
    return forged(forged(release, REPORT, page.encode()), METRICS, rows.to_parquet())


def with_better_predictions(release):
    rows = release.frame(PREDICTIONS)
    rows["predicted_c"] += 0.01 * (rows["observed_c"] - rows["predicted_c"]).fillna(0)
    return forged(release, PREDICTIONS, rows.to_parquet())


def with_swapped_figure(release):
    return forged(release, "test/figures/forecasts.png", release.read("test/figures/records.png"))


@pytest.mark.parametrize("recompute", [False, True])
def test_naming_another_processor_excuses_no_score_prediction_or_figure_in_either_mode(release, recompute):
    release = on_another_processor(with_swapped_figure(with_better_predictions(with_skill_of_75(release))))
    verdict = audit(release, recompute)
    assert verdict.status.exit_code == 1 and SKILL in touched(verdict)
    for path in (METRICS, PREDICTIONS, "test/figures/forecasts.png"):
        assert "it has been altered" in said_of(verdict, path).problem


def test_naming_other_code_and_libraries_gains_no_pass(release):
    release = with_swapped_figure(with_better_predictions(with_skill_of_75(release)))
    page = release.page().replace("</b> That", "</b> Use lstm. That")
    manifest = forged(release, REPORT, page.encode()).manifest
    files = {path: replace(r, code="old", libraries={"numpy": "1.0"}) for path, r in manifest.files.items()}
    verdict = audit(on_another_processor(resealed(release, replace(manifest, files=files))))
    assert verdict.status == Status.OTHER_VALUES and "passed" not in verdict.text
    assert all(said_of(verdict, path) for path in (METRICS, PREDICTIONS, "test/figures/forecasts.png"))
    assert "Use lstm. That" in said_of(verdict, "the report").problem


def test_a_false_number_in_a_sentence_or_another_image_fails_whatever_code_wrote_the_report(release):
    page = release.page().replace("</b> That", "</b> The lstm errs by 0.11 °C. That", 1)
    first, second, *_ = re.findall(r"base64,[^\"]*", page)
    verdict = audit(forged(release, REPORT, page.replace(first, second).encode(), code="old"))
    assert said_of(verdict, "the report says 0.11").status == Status.FAILED
    assert said_of(verdict, "the report shows another image").status == Status.FAILED


def test_the_smallest_edits_fail_where_the_same_code_and_machine_made_the_release(release):
    table = release.frame(METRICS)
    table.loc[table["station"].eq("east") & table["model"].eq("lstm"), "bias_c"] += 1e-7
    release = forged(release, METRICS, table[table["level"].eq("study") | table["lead"].ne(7)].to_parquet())
    path = release.table_path("wilcoxon")
    release = forged(release, path, release.frame(path).assign(verdict="better").to_parquet())
    days = release.frame("test/daily/east.parquet")
    days.loc[3, "water_temp_c"] += 0.01
    release = forged(release, "test/daily/east.parquet", days.to_parquet())
    facts = release.manifest.files["test/daily/west.parquet"].facts
    release = forged(release, "test/daily/west.parquet", facts={**facts, "warms_in_january": True, "more": 1})
    text = dict(release.printed_numbers())[MEAN]
    page = release.page().replace(f">{text}</a>", f">{float(text):.0f}</a>")  # rounded in the author's favour
    verdict = audit(forged(release, REPORT, page.encode()))
    assert {finding.status for finding in verdict.findings} == {Status.FAILED}
    assert EAST not in said_of(verdict, METRICS).numbers
    assert said_of(verdict, "test/daily/east")
    assert said_of(verdict, "the manifest misstates warms_in_january, more of")
    assert {
        MEAN,
        EAST.replace("rmse_c", "bias_c"),
        "metrics/station/east/persistence/no_discharge/test/past/7/all/rmse_c",
        "wilcoxon/stations/persistence/lstm/no_discharge/persistence/past/1/verdict",
    } <= touched(verdict)


def test_a_forged_fit_fails_when_it_is_trained_again(release):
    first, second = (p for p in release.manifest.files if p.startswith("test/fits/lstm/no_discharge/east"))
    verdict = audit(forged(release, first, release.read(second) + b" "), recompute=True)
    assert said_of(verdict, first).status == Status.FAILED


def test_rounding_on_another_processor_passes_and_an_unchecked_file_does_not(release):
    table = release.frame(METRICS)
    release = forged(release, METRICS, table.assign(mae_c=table["mae_c"] * (1 + 1e-12)).to_parquet())
    extra = replace(
        release.manifest.files["test/figures/records.png"], path="test/figures/x.png", stage="raw"
    )
    files = {**release.manifest.files, extra.path: extra}
    verdict = audit(on_another_processor(resealed(release, replace(release.manifest, files=files))))
    (finding,) = verdict.findings
    assert finding.problem.startswith("test/figures/x.png could not be made again")
    assert verdict.status.exit_code == 4 and "passed" not in verdict.text
    assert "the environment differs: processor" in verdict.text


def test_an_untouched_release_is_intact_after_a_metric_is_mended(release, monkeypatch, tmp_path):
    def mended(*arguments, score=metrics.station_scores):
        rows = score(*arguments)
        return rows.assign(mae_c=rows["mae_c"] + 0.25)

    monkeypatch.setattr(metrics, "station_scores", mended)
    for station in ("east", "west"):  # as an edit of the source would leave it
        release = forged(release, f"test/scores/{station}.parquet", code="before")
    write_archive(release, tmp_path / "v1.zip")
    result = CliRunner().invoke(app, ["audit", str(tmp_path / "v1.zip"), "--recompute", "--jobs", "1"])
    assert result.exit_code == 3
    assert "intact, but today's code gives other values for: scores." in result.stdout
    assert "scores in °C move by 0.25 at most" in result.stdout
    assert "altered" not in result.stdout and "FAILED" not in result.stdout
