import ast
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rivertemp_pipeline as rt
from tests.studies import river, rivertemp, write_study


def python(script, *options, **settings):
    return subprocess.run([sys.executable, *options, script], capture_output=True, text=True, **settings)


def test_importing_the_package_loads_no_library_and_fitting_loads_no_dagster_or_torch():
    script = """
import sys
import rivertemp_pipeline as rt
assert "pandas" not in sys.modules
[getattr(rt, name) for name in dir(rt) if name not in ("study_definitions", "StudyComponent")]
assert not {"dagster", "torch", "sklearn", "numba", "matplotlib"} & set(sys.modules)
"""
    assert python(script, "-c").stderr == ""


def test_a_type_checker_sees_the_names_that_python_does():
    imports = [n for n in ast.walk(ast.parse(Path(rt.__file__).read_text())) if isinstance(n, ast.ImportFrom)]
    typed = {alias.asname: node.module for node in imports for alias in node.names if alias.asname}
    assert typed == {name: f"rivertemp_pipeline.{module}" for name, module in rt._MODULES.items()}


def test_read_gives_the_days_that_the_command_prints(tmp_path, caplog):
    times = pd.date_range("2021-06-01", periods=96, freq="h")
    log = pd.DataFrame({"time": times, "Water (°F)": 59 + 1.8 * np.sin(np.arange(96) * np.pi / 12)})
    log.to_csv(file := tmp_path / "log.csv", index=False)
    days = rt.read(file, daily=True, timezone="Europe/Zurich")
    printed = rivertemp("read", file, "--daily", "--timezone", "Europe/Zurich").stdout
    expected = pd.read_csv(io.StringIO(printed), index_col="date", parse_dates=True)
    pd.testing.assert_frame_equal(days, expected, check_dtype=False, atol=1e-3)
    np.testing.assert_allclose(days["water_temp_c"], [15] * 4, atol=0.01)
    assert rt.read(str(file), timezone="Europe/Zurich").index[0] == pd.Timestamp("2021-05-31 22:00Z")
    with pytest.raises(rt.RivertempError, match="unknown key 'time_zone'; did you mean 'timezone'"):
        rt.read(file, time_zone="UTC")


def test_a_script_with_no_main_guard_builds_in_workers_and_sees_an_edit_to_its_module(tmp_path, own_code):
    rivers = {"a": river(300), "b": river(300, seed=1)}
    source = {"kind": "mine:TideGauge", "path": "{station}.csv"}
    write_study(tmp_path, rivers, models=[], tables="mine:hot", sources=source)
    (script := tmp_path / "work/script.py").parent.mkdir()
    script.write_text("""
from pathlib import Path
import rivertemp_pipeline as rt

study, numbers = rt.open_study("../study.yaml"), Path("../shared_numbers.py")
rt.build(study, jobs=2)
print(rt.read_table(study, "hot", "a")["days"].item())
numbers.write_text(numbers.read_text().replace("15", "18.0"))
try:
    rt.read_table(study, "hot")
except rt.RivertempError:
    rt.build(study)
print(rt.read_table(study, "hot", "a")["days"].item())
Path("../b.csv").unlink()
try:
    rt.build(study)
except rt.RivertempError as error:
    print(error)
""")
    ran = python(script, cwd=script.parent, env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])})
    counts = ran.stdout.splitlines()[:2]
    assert counts == [str((rivers["a"]["water_temp_c"] > limit).sum()) for limit in (15, 18)], ran.stderr
    assert "b.csv is missing" in ran.stdout
