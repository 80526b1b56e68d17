import csv
import io
import os
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from rivertemp_pipeline.commands.read import read
from rivertemp_pipeline.errors import RivertempError

REFUSALS = {
    "monthly": "daily or finer",
    "the clock was never set": "never set",
    "no clock at all": "no clock",
}
QUESTIONS = {  # and their answers
    "hoboconnect_air_logger.csv": ("of the air or of the water", ["--columns", "column 3=air_temp_c"]),
    "dates_without_times.csv": ("times of day are missing", ["--stamp-type", "day_of_readings"]),
    "hobo_year_first_one_day.csv": ("day first or the year first", ["--date-format", "ymd"]),
}


def run(*arguments):
    app = typer.Typer()
    app.command()(read)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "river.csv").write_text(text, "utf-8")
        return tmp_path / "river.csv"

    return write


def test_every_real_sample_gives_its_known_reading(shared):
    with (shared / "samples/expected.csv").open() as file:
        samples = list(csv.DictReader(file))
    assert len(samples) >= 22
    for sample in samples:
        arguments = [shared / "samples" / sample["file"], *shlex.split(sample["options"])]
        if not sample["column"]:
            with pytest.raises(RivertempError, match=REFUSALS[sample["note"].split(":")[0]]):
                run(*arguments)
            continue
        values = pd.read_csv(io.StringIO(run(*arguments).stdout))[sample["column"]]
        assert values.count() == int(sample["count"]), sample["file"]
        assert values.mean() == pytest.approx(float(sample["mean"] or "nan"), abs=1e-4, nan_ok=True)


def test_every_kind_of_field_file_gives_its_right_reading_or_asks(shared):
    with (shared / "failing/expected.csv").open() as file:
        samples = list(csv.DictReader(file))
    assert len(samples) >= 21
    for sample in samples:
        arguments = [shared / "failing" / sample["file"], *shlex.split(sample["options"])]
        if sample["file"] in QUESTIONS:
            question, answer = QUESTIONS[sample["file"]]
            with pytest.raises(RivertempError, match=question):
                run(*arguments)
            arguments += answer
        rows = pd.read_csv(io.StringIO(run(*arguments).stdout)).dropna(subset=sample["column"])
        count = 2 if "day_of_readings" in arguments else int(sample["count"])
        assert (len(rows), rows.iloc[0, 0]) == (count, sample["first"]), sample["file"]
        assert rows[sample["column"]].mean() == pytest.approx(float(sample["mean"]), abs=1e-4)


def test_a_plan_is_printed_with_its_blanks_and_read_back(table, tmp_path):
    file, plan = table("date,flow\n01/02/2024,100\n"), tmp_path / "plan.yaml"
    printed = run(file, "--plan")
    assert "could have the day first" in printed.stderr
    plan.write_text(printed.stdout.replace("date_format:", "date_format: mdy"))
    with pytest.raises(RivertempError, match="'flow' states no unit"):
        run(file, "--settings", plan)
    assert run(file, "--settings", plan, "--units", "flow=L/s").stdout.endswith("2024-01-02,0.1\n")


def test_output_is_utf8_under_any_locale(table):
    file = table("station,date,tw\nŁódź,2024-01-13,5\n")
    command = [sys.executable, "-c", "from rivertemp_pipeline.cli import main; main()", "read", file]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Łódź" in printed.decode()


def test_data_goes_to_standard_output_and_notes_to_standard_error(table):
    file = table("quando;x;site\n01/02/2024 09:00;50,9;=1+1\n")
    settings = "--timezone America/Bahia --day-first true --decimal , --columns x=water_temp_c --units x=F"
    assert (
        run(file, *settings.split()).stdout == "time,station,water_temp_c\n2024-02-01T12:00:00Z,'=1+1,10.5\n"
    )
    assert "not the air's" in run(table("date,temp,air temp\n2024-01-13,5,1\n")).stderr


def test_daily_keeps_stations_apart_and_uses_local_days(table):
    times = pd.date_range("2024-01-13 03:00", periods=24, freq="h")
    rows = [
        f"{time:%FT%RZ},{name},{base + row / 10}\n"
        for name, base in (("a", 5), ("b", 9))
        for row, time in enumerate(times)
    ]
    file = table("time,station,air_temp_c\n" + "".join(rows))
    days = pd.read_csv(io.StringIO(run(file, "--daily", "--timezone", "America/Bahia").stdout))
    assert days[["date", "station"]].to_numpy().tolist() == [["2024-01-13", "a"], ["2024-01-13", "b"]]
    assert days["air_temp_c"].tolist() == pytest.approx([6.15, 10.15])
    with pytest.raises(RivertempError, match="--timezone"):
        run(file, "--daily")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--timezone", "Bahia"], "--timezone: unknown time zone"),
        (["--columns", "x=water_temp"], "did you mean 'water_temp_c'"),
        (["--units", "F"], "has no '='"),
        ([], "absent.csv cannot be read"),
    ],
)
def test_a_bad_argument_says_what_to_mend(tmp_path, arguments, message):
    with pytest.raises(RivertempError, match=message):
        run(tmp_path / "absent.csv", *arguments)


def test_reading_loads_neither_dagster_nor_torch(table):
    script = (
        "import sys; from rivertemp_pipeline.cli import app; assert 'pandas' not in sys.modules;"
        "app(sys.argv[1:], standalone_mode=False); assert not {'dagster', 'torch'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "read", table("date,water_temp_c\n2024-01-13,5\n"), "--daily"]
    assert "2024-01-13,5.0" in subprocess.run(command, check=True, capture_output=True, text=True).stdout
