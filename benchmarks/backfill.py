"""The UI's "Materialize all" against `rivertemp build`, each from an empty lake to the report.

    python benchmarks/backfill.py [--epochs 26] [--stations 9]

The study is us9-full.yaml with fewer epochs: the default trains for about ten minutes on two cores. The
backfill is timed from the click until the UI shows it as completed.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import yaml
from measuring import RIVERS, RIVERTEMP, measure, ratio, row, timed

from tests.studies import write_study
from tests.ui import open_ui


def study_of(folder: Path, epochs: int, stations: int) -> Path:
    design = yaml.safe_load(Path(__file__).with_name("us9-full.yaml").read_text())
    pd.read_csv(RIVERS / "us9/stations.csv", dtype=str).head(stations).to_csv(
        folder / "some.csv", index=False
    )
    sources = [design["sources"][0] | {"path": str(RIVERS / "us9/{station}.csv")}]
    return write_study(folder, **design | {"stations": "some.csv", "sources": sources, "epochs": epochs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--epochs", type=int, default=26)
    parser.add_argument("--stations", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Or the first side alone would compile the networks.
        measure(RIVERTEMP, "build", study_of(folder, 1, 1), "--lake", folder / "warm")
        study = study_of(folder, options.epochs, options.stations)
        build = measure(RIVERTEMP, "build", study, "--lake", folder / "built")
        with open_ui(study, folder / "filled", folder / "ui.log") as ui:
            seconds = timed(ui.materialize_all, "COMPLETED_SUCCESS")
        measure(RIVERTEMP, "status", study, "--lake", folder / "filled", "--check")
    ratio("UI, Materialize all against build", seconds, build.wall_s, at_most=1.3)
    row("build of that study, peak GB of a worker or of the build itself", build.peak_gb, at_most=2)


if __name__ == "__main__":
    main()
