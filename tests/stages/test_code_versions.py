"""Each stage names its modules by hand. Here they are held against the code that really runs."""

import sys
from collections import defaultdict

from rivertemp_pipeline.engine import materialize as making
from rivertemp_pipeline.lake.versions import PACKAGE, covered
from tests.reaches import sensors
from tests.studies import build, river, write_study

PLUMBING = ("lake.", "engine.", "config.", "errors")  # they carry values, and make none


def test_every_function_that_makes_a_file_is_in_its_code_version(tmp_path, monkeypatch):
    missed, make = defaultdict(set), making._make

    def watched(lake, target, table, start, trains):
        ran = set()

        def note(frame, *_):
            if frame.f_code.co_filename.startswith(str(PACKAGE)):
                caller = frame
                while caller and caller.f_code.co_name != "<module>":
                    caller = caller.f_back if caller.f_code is not make.__code__ else None
                if caller is None:
                    ran.add(frame.f_globals.get("__name__", making.__name__))  # Numba copies functions

        before = sys.gettrace()
        sys.settrace(note)
        try:
            record = make(lake, target, table, start, trains)
        finally:
            sys.settrace(before)
        own = {*covered(*target.modules), making.__name__}
        if "drawn_by" in target.settings:
            own |= set(covered(target.make.args[0].draw.func.__module__))
        for name in (name.removeprefix("rivertemp_pipeline.") for name in ran - own):
            if not name.startswith(PLUMBING):
                missed[start.stage].add(name)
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
