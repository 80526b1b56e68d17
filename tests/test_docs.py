import re
import runpy
from pathlib import Path

from rivertemp_pipeline.study import Station, Study

ROOT = Path(__file__).parents[1]


def test_the_data_dictionary_is_the_one_that_the_contracts_give():
    script = runpy.run_path(str(ROOT / "docs/data_dictionary.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run docs/data_dictionary.py"


def test_every_key_of_a_study_is_in_its_reference():
    page = (ROOT / "docs/study.md").read_text(encoding="utf-8")
    assert [key for key in (*Study.model_fields, *Station.model_fields) if f"`{key}`" not in page] == []


def test_no_link_is_broken():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
