"""What a code version covers, held against edits and against the code that really runs."""

import sys
from collections import defaultdict
from pathlib import Path

import pytest

import rivertemp_pipeline
from rivertemp_pipeline.engine import code_versions
from rivertemp_pipeline.engine import materialize as making
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages import graph
from tests.reaches import sensors
from tests.studies import build, river, write_study

FILES = {
    "agency/__init__.py": "from .physics import warm as exported\n",
    "agency/physics.py": "RATE = 2\ndef warm(x): return RATE * x\ndef unused(): return 1\n",
    "agency/lazy.py": "def late(x):\n    return x + 1\n",
    "beside.py": "def near(x):\n    return x - 1\n",
    "agency/models.py": """
import functools
import math as maths
import beside
from agency import exported

@functools.singledispatch
def shape(x):
    return x

@shape.register
def _(x: int):
    return x + 7

def fit(x: float):
    'A docstring.'
    from .lazy import late
    return maths.exp(exported(late(beside.near(shape(x)))))
""",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("agency/physics.py", "RATE = 2", "RATE = 3", True),
        ("agency/physics.py", "RATE = 2", "RATE = 2.0", True),
        ("agency/lazy.py", "x + 1", "1 + x", True),
        ("beside.py", "x - 1", "x - 2", True),
        ("agency/models.py", "x + 7", "x + 8", True),
        ("agency/models.py", "import math as", "import cmath as", True),
        ("agency/__init__.py", "import warm", "import unused", True),
        ("agency/physics.py", "return 1", "return 2", False),
        ("agency/physics.py", "RATE * x", "(\n RATE\n * x)  # why", False),
        ("agency/models.py", "A docstring", "Another", False),
        ("agency/models.py", "fit(x: float)", "fit(x: complex) -> float", False),
    ],
)
def test_only_an_edit_to_the_logic_that_is_reached_changes_the_version(
    tmp_path, monkeypatch, file, old, new, stale
):
    def version():
        code_versions.forget_code()
        return code_versions._version(frozenset(["agency.models.fit"]), "")

    (tmp_path / "agency").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    before = version()
    assert version() == before
    (tmp_path / file).write_text(FILES[file].replace(old, new))
    after = version()
    code_versions.forget_code()
    assert (after.logic != before.logic, after.source != before.source) == (stale, True)


def covered(*code):
    return code_versions.reached(frozenset(code_versions._names(code)))[0]


def test_a_fit_does_not_depend_on_other_models_or_on_what_comes_after_it(tmp_path):
    study = open_study(write_study(tmp_path, stations=["a"], models=["ridge", "lstm"]), tmp_path).study
    (stage,) = (stage for stage in graph.stages(study) if stage.name == "fits/ridge/no_discharge")
    modules = {name.removeprefix("rivertemp_pipeline.") for name, _ in covered(stage.plan, *stage.uses)}
    assert {"models.ridge", "windows", "stages.fits"} <= modules
    apart = ("errors", "evaluation", "publishing", "readers", "sources", "models.recurrent.network")
    assert [name for name in modules if name.startswith(apart)] == []


def test_every_function_that_makes_a_file_is_in_its_code_version(tmp_path, monkeypatch):
    missed, make = defaultdict(set), making._make
    package = str(Path(rivertemp_pipeline.__file__).parent)

    def watched(lake, stage, target, start):
        ran = set()

        def note(frame, *_):
            if frame.f_code.co_filename.startswith(package):
                caller = frame
                while caller and caller.f_code.co_name != "<module>":
                    caller = caller.f_back if caller.f_code is not make.__code__ else None
                if caller is None:  # and not while a module is imported
                    module = frame.f_globals.get("__name__", making.__name__)  # Numba copies functions
                    ran.add((module, frame.f_code.co_qualname.partition(".")[0]))

        before = sys.gettrace()
        sys.settrace(note)
        try:
            record = make(lake, stage, target, start)
        finally:
            sys.settrace(before)
        own = covered(stage.plan, *(stage.uses if target.uses is None else target.uses))
        for module, name in ran - own - {("rivertemp_pipeline.schemas", "Table")}:
            if not f"{module}.".startswith(code_versions.PLUMBING) and not name.startswith("<"):
                missed[start.stage].add(f"{module}.{name}")
        return record

    monkeypatch.setattr(making, "_make", watched)
    models = [
        "persistence",
        "ridge",
        "air2stream",
        {"model": "lstm", "epochs": 1, "grid": {"window": [3, 5], "learning_rate": 0.01, "batch_size": 64}},
        {"model": "pinn_lstm", "pinn_epochs": 1, "hybrid_epochs": 1},
    ]
    station = {"station": "a", "latitude": 45, "depth_m": 1}
    build(
        write_study(
            tmp_path, {"a": river(300)}, stations=[station], models=models, schemes=["with_discharge"]
        ),
        tmp_path / "lake",
    )
    sensors([0, 2000], days=4, step_s=3600, noise_c=0.03, velocity=0.1, dispersion=50, loss=2e-5).to_csv(
        tmp_path / "b.csv"
    )
    station = {"station": "b", "timezone": "UTC", "reach": {}}
    build(write_study(tmp_path, stations=[station], models=[]), tmp_path / "lake2")
    assert dict(missed) == {}
