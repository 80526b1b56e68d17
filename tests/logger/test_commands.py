"""`rivertemp logger`, as a technician uses it."""

from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from rivertemp_pipeline.commands.logger import app
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger import pull as pulling
from tests.firmware.rig import LEFT, RIGHT
from tests.studies import write_study


def logger(rig, *arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--port", rig.port], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def study(tmp_path):
    inbox = [{"kind": "inbox", "path": "inbox/{station}"}]
    stations = [{"station": name, "sources": inbox} for name in ("upper", "lower")]
    stations.append({"station": "gauge", "sources": ["gauge.csv"]})
    return write_study(tmp_path, stations=stations, timezone="UTC", models=[])


def test_a_new_logger_is_checked_set_and_checked_again(bench):
    bench.order("power", 1)
    bench.order("supply", 2900)
    bench.run(30)
    bench.order("remove", RIGHT)
    before = logger(bench, "status")
    assert f"probe      {LEFT}  4.0625 °C" in before.stdout
    assert f"probe      {RIGHT}  no_probe" in before.stdout
    for advice in ("rivertemp logger set-clock", "replace the batteries", "check the probe's plug"):
        assert advice in before.stderr

    bench.order("supply", 3300)
    bench.water(RIGHT, 0)
    assert "it was not set" in logger(bench, "set-clock").stderr
    assert abs((bench.clock() - datetime.now(UTC)).total_seconds()) < 60
    assert "keeps the last 20 days" in logger(bench, "set-interval", 1800).stderr  # 1,920 records, 96 a day
    after = logger(bench, "status")
    assert "interval   1800 s" in after.stdout
    assert after.stderr == ""


def test_an_interval_that_does_not_divide_a_day_is_refused(rig):
    with pytest.raises(RivertempError, match="divide a day evenly"):
        logger(rig, "set-interval", 700)


def test_pull_finds_the_stations_inbox_and_knows_the_others(rig, study):
    assert "wrote 2 readings" in logger(rig, "pull", study, "--station", "upper", "--trust", "logger").stderr
    assert "no new readings" in logger(rig, "pull", "--inbox", study.parent / "inbox/upper").stderr
    with pytest.raises(RivertempError, match="was last pulled into"):
        logger(rig, "pull", study, "--station", "lower")


def test_watch_pulls_until_it_is_interrupted(rig, tmp_path, monkeypatch):
    pull, turns = pulling.pull, [KeyboardInterrupt, None]

    def pull_then_let_time_pass(*arguments, **options):
        count = pull(*arguments, **options)
        if interruption := turns.pop():
            raise interruption
        rig.run_samples(1)
        return count

    monkeypatch.setattr(pulling, "pull", pull_then_let_time_pass)
    assert (
        logger(rig, "watch", "--inbox", tmp_path, "--every", 1, "--trust", "logger").stderr.count(
            "wrote 2 readings"
        )
        == 2
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a study file with --station, or --inbox"),
        (["STUDY", "--inbox", "here"], "either a study file"),
        (["STUDY"], "choose a station with --station: lower, upper"),
        (["STUDY", "--station", "uper"], "did you mean 'upper'"),
        (["STUDY", "--station", "gauge"], "gauge has no inbox; add `{kind: inbox, path: inbox/gauge}`"),
    ],
)
def test_an_unclear_destination_is_refused_before_the_port_is_opened(study, arguments, message):
    arguments = [str(study) if word == "STUDY" else word for word in arguments]
    result = CliRunner().invoke(app, ["pull", *arguments, "--port", str(study.parent / "no-port")])
    assert message in str(result.exception)
