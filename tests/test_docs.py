import re
import runpy
from pathlib import Path

import pytest
import typer

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.config.study import Station, Study
from tests.studies import river

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "CHANGELOG.md"]


def test_the_data_dictionary_is_the_one_that_the_contracts_give():
    script = runpy.run_path(str(ROOT / "docs/data_dictionary.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run docs/data_dictionary.py"


def test_every_key_of_a_study_is_in_its_reference():
    page = (ROOT / "docs/study.md").read_text(encoding="utf-8")
    assert [key for key in (*Study.keys_in_file(), *Station.model_fields) if f"`{key}`" not in page] == []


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


def test_the_manual_shows_each_file_of_the_example_as_it_is():
    manual, example = "".join(page.read_text("utf-8") for page in PAGES), ROOT / "examples/agency"
    shown = dict(re.findall(r"(?s)\.\./examples/agency/([^)]*)\):\n\n```\w+\n(.*?)```", manual))
    files = [example / "pyproject.toml", *example.glob("agency/[a-z]*.*")]
    assert shown == {file.relative_to(example).as_posix(): file.read_text("utf-8") for file in files}


def test_the_layout_names_every_package():
    layout = (ROOT / "docs/extending.md").read_text("utf-8").partition("## Layout")[2]
    names = {path.stem for path in (ROOT / "rivertemp_pipeline").glob("[a-z]*") if path.name != "py.typed"}
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (`.*?) \|", layout)))
    assert set(listed) == names


def test_the_first_example_from_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = river(407)
    days[:-7].to_csv("upper.csv", index=False)
    days[-7:][["date", "air_temp_c"]].to_csv("week.csv", index=False)
    exec(blocks(ROOT / "docs/python.md", "python")[0], names := {})
    assert list(names["week"].index) == list(days["date"][-7:])
    assert names["model"].forecast(names["days"], names["outlook"]).equals(names["week"])
