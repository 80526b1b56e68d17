import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.config.study import Station, Study
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.sources.protocol import Site

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_data_dictionary_is_the_one_that_the_contracts_give():
    script = runpy.run_path(str(ROOT / "docs/data_dictionary.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run docs/data_dictionary.py"


def test_every_key_of_a_study_is_in_its_reference():
    page = (ROOT / "docs/study.md").read_text(encoding="utf-8")
    assert [key for key in (*Study.model_fields, *Station.model_fields) if f"`{key}`" not in page] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_broken(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), file


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_shown_exist_and_take_their_options(page):
    for line in re.findall(r"(?m)(?:^|`)rivertemp ([a-z][^`#\n]*)", commands_in(page)):
        command, words = typer.main.get_command(app), line.split()
        while hasattr(command, "commands") and words and words[0][0].isalpha():
            command = command.commands[words.pop(0)]
        options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word for word in words if word.startswith("--")} <= options, line


def commands_in(page):
    return "\n".join([*blocks(page, "sh"), *re.findall(r"`rivertemp [^`]*", page.read_text("utf-8"))])


def example(number):
    names = {}
    exec(blocks(ROOT / "docs/extending.md", "python")[number], names)
    return names


def test_the_example_model_learns_a_steady_drift():
    days = pd.DataFrame({"water_temp_c": np.arange(100) / 10}, pd.date_range("2020-01-01", periods=100))
    model, station = example(0)["Drift"](), StationDays("a", days)
    rows = model.predict(model.fit({}, [station]), station, days.index[[50]])
    assert rows.to_dict("records") == [
        {"issued": days.index[50], "predicted_c": pytest.approx(5.1), "mode": "past", "lead": 1}
    ]


def test_the_example_source_reads_its_file_and_sees_it_change(tmp_path):
    (file := tmp_path / "buoy.txt").write_text("2020-01-01|4.5\n")
    source, lake, site = example(1)["Buoy"](kind="buoy", path=file), Lake(tmp_path / "lake"), Site("a")
    (raw,), before = source.collect(lake, site, []).files, source.fingerprint(site)
    rows = source.read(lake.read(raw.path), raw.name, site)
    assert rows.to_dict("records") == [{"date": pd.Timestamp("2020-01-01"), "water_temp_c": 4.5}]
    file.write_text("2020-01-01|4.6\n")
    assert source.fingerprint(site) != before
