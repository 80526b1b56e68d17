"""What a user waits for besides training, each as a ratio beside its target.

python benchmarks/interfaces.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import yaml

RIVERS = Path(__file__).resolve().parents[2] / "shared/data/rivers"
RIVERTEMP = str(Path(sys.executable).with_name("rivertemp"))
NUMBER = "metrics/study/ensemble/with_discharge/test/past/1/all/rmse_c"


def measure(*command: object, repeats: int = 1) -> tuple[float, float]:
    """The least wall seconds, and the peak MB of the largest process."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(runs)


def show(what: str, ours: float, base: float, target: float, unit: str = "s") -> None:
    verdict = "met" if ours / base <= target else "MISSED"
    print(
        f"{what}: {ours:.1f} / {base:.1f} {unit} = {ours / base:.2f}, target at most {target}: {verdict}",
        flush=True,
    )


def study(name: str, **settings: object) -> str:
    Path(f"{name}.yaml").write_text(yaml.safe_dump({"name": name, "schemes": ["with_discharge"], **settings}))
    return f"{name}.yaml"


def many_stations() -> None:
    imports, _ = measure(sys.executable, "-c", "import dagster, pandas", repeats=3)
    few, many = (study(name, stations=str(RIVERS / name / "stations.csv")) for name in ("us9", "us90"))
    for command in (["build"], ["publish", "v1"], ["audit", "v1"]):
        small, large = (measure(RIVERTEMP, command[0], file, *command[1:]) for file in (few, many))
        show(f"{command[0]}, us90 against us9", large[0], small[0], 11)
        show(f"{command[0]}, peak memory", large[1], small[1], 1.5, "MB")
    show(
        "nothing to do on us90, against imports", measure(RIVERTEMP, "build", many, repeats=3)[0], imports, 3
    )
    show(
        "trace a number of us90, against imports",
        measure(RIVERTEMP, "audit", many, "v1", NUMBER, repeats=3)[0],
        imports,
        3,
    )


def long_records() -> None:
    days = pd.read_csv(RIVERS / "swiss3/rhone-sion.csv")
    seconds = {}
    for years in (3, 30):
        days.tail(365 * years).to_csv(f"years-{years}.csv", index=False)
        seconds[years], _ = measure(RIVERTEMP, "build", study(f"years-{years}", stations=[f"years-{years}"]))
    show("build, 30 years against 3", seconds[30], seconds[3], 11)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["RIVERTEMP_LAKE"] = "lake"
        many_stations()
        long_records()
