import json
import sys

import pytest

from rivertemp_pipeline.config.plugins import CodeNotAllowed
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages import graph
from tests.studies import build, export, made, river, write_study

RIVERS = {"a": river(300)}
OWN = {
    "models": {"models": [{"model": "mine:Warmer", "step_c": 0.2}]},
    "sources": {"sources": [{"kind": "mine:TideGauge", "path": "a.csv"}]},
    "tables": {"tables": ["mine:hot"]},
}
ALL = {"schemes": ["no_discharge"], **OWN["models"], **OWN["sources"], **OWN["tables"]}


def register(folder, package, **groups):
    info = folder / f"{package}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
    (info / "entry_points.txt").write_text("".join(f"[rivertemp.{g}]\n{e}\n" for g, e in groups.items()))
    sys.path.append(str(folder))


def test_an_edit_to_the_users_code_remakes_what_that_code_made_and_no_more(tmp_path, own_code):
    file, seen = write_study(tmp_path, RIVERS, **ALL), {}

    def remade(old="", new=""):
        numbers = tmp_path / "shared_numbers.py"
        numbers.write_text(numbers.read_text().replace(old, new))
        own_code()
        build(file, tmp_path / "lake", "predictions")
        now = made(build(file, tmp_path / "lake", "tables/hot"))
        changed = {record.stage for path, record in now.items() if record != seen.get(path)}
        seen.update(now)
        return changed

    assert {"raw/tide_gauge", "fits/warmer/no_discharge", "tables/hot"} <= remade()
    assert remade("SCALE = 1", "SCALE = 1  # a comment") == set()
    assert remade("LIMIT_C = 15", "LIMIT_C = 18") == {"tables/hot"}
    hot = export(build(file, tmp_path / "lake", "tables/hot"), "hot")
    assert hot.values.tolist() == [["a", (RIVERS["a"]["water_temp_c"] > 18).sum()]]
    model = {"readiness", "fits/warmer/no_discharge", "predictions/warmer/no_discharge"}
    assert remade("OFFSET_C = 0", "OFFSET_C = 1") == model
    assert {"readings", "daily"} <= remade("SCALE = 1", "SCALE = 2")


def test_a_forecast_never_runs_imported_code_under_the_version_of_a_later_edit(tmp_path, own_code):
    workspace = open_study(write_study(tmp_path, RIVERS, **OWN["sources"]), tmp_path / "lake")
    numbers = tmp_path / "shared_numbers.py"
    numbers.write_text(numbers.read_text().replace("SCALE = 1", "SCALE = 2"))
    with pytest.raises(RivertempError, match=r"shared_numbers\.py has changed since it was imported"):
        issue_forecasts(workspace)
    assert not made(workspace)


def test_a_study_with_own_code_resolves_to_itself_in_a_process_that_has_no_study_file(tmp_path, own_code):
    resolved = json.loads(json.dumps(load_study(write_study(tmp_path, RIVERS, **ALL)).resolved()))
    own_code()
    sys.path.remove(str(tmp_path))
    again = Study.model_validate(resolved)
    assert again.resolved() == resolved
    assert (again.models["warmer"].step_c, again.stations[0].sources[0].label) == (0.2, "tide_gauge")


def test_an_installed_package_gives_short_names(tmp_path, own_code):
    register(
        tmp_path, "one", models="w = mine:Warmer", sources="tide = mine:TideGauge", tables="h = mine:hot"
    )
    study = load_study(
        write_study(tmp_path, RIVERS, models="w", sources={"kind": "tide", "path": "x"}, tables="h")
    )
    assert {"raw/tide", "fits/w/no_discharge", "tables/hot"} <= {stage.name for stage in graph.stages(study)}
    assert Study.model_validate(study.resolved()).resolved() == study.resolved()
    own_code()
    with pytest.raises(CodeNotAllowed, match="mine:TideGauge"):
        Study.model_validate(study.resolved(), context={"import_code": False})
    assert "mine" not in sys.modules

    register(tmp_path, "two", models="w = other:Warmer")
    with pytest.raises(RivertempError, match="may be mine:Warmer or other:Warmer"):
        load_study(write_study(tmp_path, RIVERS, models="w"))


@pytest.mark.parametrize("key", OWN)
def test_nothing_is_imported_unless_that_is_allowed(tmp_path, own_code, key):
    resolved = load_study(write_study(tmp_path, RIVERS, **OWN[key])).resolved()
    own_code()
    sys.path.remove(str(tmp_path))
    with pytest.raises(CodeNotAllowed, match="mine:"):
        Study.model_validate(resolved, context={"import_code": False})
    assert "mine" not in sys.modules
    assert str(tmp_path) not in sys.path


def test_a_study_without_own_code_needs_no_permission(tmp_path):
    resolved = load_study(write_study(tmp_path, RIVERS)).resolved()
    assert Study.model_validate(resolved, context={"import_code": False}).resolved() == resolved


MODEL, SOURCE = (
    {"models": {"name": "new", "model": "mine:X"}},
    {"sources": {"kind": "mine:X", "path": "a.csv"}},
)
READ = "class X(TideGauge):\n def read(self, data, name, site): return "
FIT, PREDICT = (f"class X(Warmer):\n def {method}(self, *given): return " for method in ("fit", "predict"))
TABLE = "@table(Table('new', 'New.', {'days': Column('integer', 'Count')}))\n"


@pytest.mark.parametrize(
    ("settings", "code", "message"),
    [
        ({"models": "nowhere.models:X"}, "", "models: there is no module nowhere; install"),
        ({"models": "mine:Warmr"}, "", r"mine\.py: unknown name 'Warmr'; did you mean 'Warmer'"),
        ({"models": "mine.Warmer"}, "", "as package.module:Name"),
        ({"models": "src/mine.py:Warmer"}, "", "without .py"),
        ({"models": "__main__:Warmer"}, "", "move it to a module"),
        ({"models": "mine:TideGauge"}, "", "not a subclass of rivertemp_pipeline.Forecaster"),
        ({"models": "mine:X"}, "class X(Forecaster): pass", "does not define `fit` and `predict`"),
        ({"models": "mine:X"}, "class X(Warmer):\n name: str = ''", "setting called `name`"),
        ({"models": "mine:X"}, "class X(Warmer):\n grid: int = 1", "setting called `grid`"),
        ({"models": "mine:Warmer"}, "import absent", r"mine\.py, line \d+: ModuleNotFoundError: .*absent"),
        ({"models": "mine:Warmer"}, "def (", r"mine\.py, line \d+: invalid syntax"),
        ({"models": {"model": "mine:Warmer", "stepc": 1}}, "", "did you mean 'step_c'"),
        ({"models": {"model": "mine:Warmer", "name": "ridge"}}, "", "is another model"),
        ({"sources": {"kind": "mine:Warmer"}}, "", "station a: sources: 1: .* not a subclass"),
        (
            {"sources": [{"kind": f"mine:TideGauge{end}", "path": "x"} for end in ("", "Source")]},
            "class TideGaugeSource(TideGauge): pass",
            "would share the asset raw/tide_gauge",
        ),
        (SOURCE, READ + "None", "X.read, given a.csv, returns a NoneType"),
        (SOURCE, READ + "pd.read_csv(io.BytesIO(data))", "must return timestamps"),
        (SOURCE, READ + "super().read(data, name, site).assign(airtemp_c=1)", "did you mean 'air_temp_c'"),
        (MODEL, FIT + "None", "must return a Fit, not a NoneType"),
        (MODEL, FIT + "Fit({'estimator': object()})", "array 'estimator' is not of numbers"),
        (MODEL, FIT + "Fit(notes={'estimator': object()})", "nothing is pickled"),
        (MODEL, PREDICT + "super().predict(*given).values", "X.predict returns a ndarray"),
        (MODEL, PREDICT + "super().predict(*given).drop(columns='lead')", "returns no column lead"),
        (MODEL, PREDICT + "super().predict(*given).assign(lead=2)", "set its `leads`"),
        ({"tables": "hot"}, "", "unknown table 'hot'; write one of your own as"),
        ({"tables": "mine:days_above"}, "", "not a function decorated"),
        ({"tables": ["mine:hot", "mine:hot"]}, "", "has tables/hot already"),
        ({"tables": "mine:f"}, TABLE.replace("new", "daily") + "def f(): pass", "has tables/daily already"),
        ({"tables": "mine:f"}, TABLE + "def f(dayly): pass", "unknown input 'dayly'; did you mean 'daily'"),
        ({"tables": "mine:f"}, "@table\ndef f(daily): pass", "takes the table's contract"),
        ({"tables": "mine:f"}, TABLE.replace("new", "a b") + "def f(): pass", "'a b' cannot name an asset"),
        ({"tables": "mine:f"}, TABLE.replace("integer", "int") + "def f(): pass", "did you mean 'integer'"),
        ({"tables": "mine:f"}, TABLE + "def f(): pass", "returns nothing; it must return a data frame"),
        ({"tables": "mine:f"}, TABLE + "def f(): return pd.DataFrame({'days': ['x']})", "column's kind"),
        ({"tables": "mine:f"}, "@figure('new', 'New.')\ndef f(): return 1", "must return a matplotlib"),
    ],
)
def test_a_mistake_is_named(tmp_path, own_code, settings, code, message):
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text() + code)
    file = write_study(tmp_path, RIVERS, **settings)
    with pytest.raises(RivertempError, match=message):
        build(file, tmp_path / "lake", ("readings", "predictions/new", "tables/new", "figures/new"))


def test_two_studies_cannot_each_have_a_module_of_one_name(tmp_path, own_code):
    load_study(write_study(tmp_path, RIVERS, **OWN["models"]))
    other = write_study(tmp_path / "other", RIVERS, **OWN["models"])
    (other.parent / "mine.py").write_text((tmp_path / "mine.py").read_text())
    with pytest.raises(RivertempError, match="have a module named mine; rename one"):
        load_study(other)


def test_every_setting_of_a_users_source_counts_for_its_readings(tmp_path, own_code):
    (tmp_path / "lazy.py").write_text(
        "from mine import TideGauge\nclass Lazy(TideGauge):\n ignore: int\n"
        " def read(self, *file): return super().read(*file)[self.ignore :]"
    )
    for ignore in (0, 10):
        file = write_study(tmp_path, RIVERS, sources={"kind": "lazy:Lazy", "path": "a.csv", "ignore": ignore})
        assert len(export(build(file, tmp_path / "lake", "daily"), "daily")) == 300 - ignore


def test_a_figure_draws_an_earlier_table_of_the_users(tmp_path, own_code):
    (tmp_path / "charts.py").write_text("""
import rivertemp_pipeline as rt

@rt.figure("hot", "Hot days.")
def bars(hot, site):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots()
    axes.bar([site[station]["name"] for station in hot["station"]], hot["days"])
    return figure
""")
    stations = [{"station": "a", "name": "Mill Bridge"}]
    file = write_study(tmp_path, RIVERS, stations=stations, tables=["mine:hot", "charts:bars"])
    assert b"Mill Bridge" in build(file, tmp_path / "lake", "figures/hot").lake.read("test/figures/hot.svg")
