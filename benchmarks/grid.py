"""The Yangtze grid through `rivertemp build`, against the same networks in plain PyTorch.

    python benchmarks/grid.py [--epochs 10] [--shared ../shared]

Two stations of us9, 27 grid points, both networks, with discharge. Both sides are timed as whole processes,
one after the other, so run it on idle cores. The build starts with an empty lake and no compiled code.

rivertemp validates on the last tenth of the days and the plain script on the last tenth of the windows,
which is up to three days fewer. The RMSEs are compared on the plain script's days.
"""

import argparse
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

SPEED_TARGET, RMSE_TARGET = 5.0, 1.03
STATIONS = ("south-santiam", "red-river")  # the first two in the table; neither has a gap
NETWORKS = ("lstm", "xlstm")
TRAINING_DAYS, TEST_START = 1095, "2019-10-01"
RIVERTEMP = Path(sys.executable).with_name("rivertemp")


def run(*command: object, **environment: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [str(word) for word in command], env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def build(records: list[Path], epochs: int) -> tuple[float, pd.DataFrame]:
    """The build's seconds, and its validation forecasts."""
    study = {
        "name": "grid",
        "stations": [{"station": path.stem, "sources": [str(path)]} for path in records],
        "test_start": TEST_START,
        "models": NETWORKS,
        "schemes": ["with_discharge"],
        "epochs": epochs,
    }
    with tempfile.TemporaryDirectory() as folder:
        path, lake = Path(folder, "grid.yaml"), Path(folder, "lake")
        path.write_text(json.dumps(study))
        seconds, _ = run(RIVERTEMP, "build", path, "--lake", lake, NUMBA_CACHE_DIR=f"{folder}/compiled")
        _, table = run(RIVERTEMP, "export", path, "predictions", "--lake", lake)
    predictions = pd.read_csv(io.StringIO(table))
    return seconds, predictions[predictions["split"] == "validation"]


def mean_rmse(validation: pd.DataFrame, network: str, plain_days: bool) -> float:
    rows, rmses = validation[validation["model"] == network].sort_values("date"), []
    for (_, window, _, _), fit in rows.groupby(["station", "window", "learning_rate", "batch_size"]):
        windows = TRAINING_DAYS - int(window)
        scored = fit.tail(windows - int(0.9 * windows)) if plain_days else fit
        rmses.append(((scored["predicted_c"] - scored["observed_c"]) ** 2).mean() ** 0.5)
    assert len(rmses) == 27 * len(STATIONS), f"{network} has {len(rmses)} fits"
    return sum(rmses) / len(rmses)


def plain(script: Path, records: list[Path], epochs: int) -> tuple[float, dict[str, float]]:
    """The plain script's seconds over all stations, and each network's mean validation RMSE."""
    seconds, rmse = 0.0, dict.fromkeys(NETWORKS, 0.0)
    for path in records:
        taken, printed = run(sys.executable, script, path, "--epochs", epochs)
        seconds += taken
        for network, value in re.findall(r"^(\w+): .* RMSE (\S+) C$", printed, re.MULTILINE):
            rmse[network] += float(value) / len(records)
    return seconds, rmse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    options = parser.parse_args()
    records = [options.shared.resolve() / f"data/rivers/us9/{station}.csv" for station in STATIONS]

    ours, validation = build(records, options.epochs)
    print(f"rivertemp build: {ours:.1f} s", flush=True)
    theirs, plain_rmse = plain(options.shared / "baselines/plain_torch.py", records, options.epochs)
    print(f"plain PyTorch: {theirs:.1f} s")
    print(f"grid: {theirs / ours:.2f} times as fast (target: at least {SPEED_TARGET:g})")
    for network, expected in plain_rmse.items():
        rmse = mean_rmse(validation, network, plain_days=True)
        print(
            f"{network}: mean validation RMSE {rmse:.3f} °C against {expected:.3f} °C, "
            f"{rmse / expected:.3f} times (target: at most {RMSE_TARGET:g}); "
            f"{mean_rmse(validation, network, plain_days=False):.3f} °C on all of rivertemp's validation days"
        )


if __name__ == "__main__":
    main()
