"""Train the shipped weights: python -m rivertemp_pipeline.models.pretrained.training FOLDER"""

import argparse
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.pretrained import weights
from rivertemp_pipeline.models.pretrained.training import forecasts, ranges, reconstructions, stations
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.models.refit import named

FORECAST_COPIES, RECONSTRUCTION_COPIES, RANGE_COPIES = 14, 5, 10  # altered copies of each station
CREDIT = (
    "USGS (water, discharge); PRISM Climate Group, Daymet and gridMET (weather); AKTEMP's contributors. "
    "Compiled in jswade/stream-temperature-rf, shutiao23/thermoroute-water-temperature, UW-SASWE/THORR "
    "and schanghydro/Arctic-River-Temp-Predictions."
)
CHECKSUM = '''"""Written by the training command. As code, it makes what older weights made stale."""

SHA256 = "{}"
'''


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds days.parquet and stations.csv")
    parser.add_argument("--out", type=Path, default=weights.PATH.parent, help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    options.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # the order of a sum, and so the last digits, would depend on the cores
    threadpool_limits(1)
    random = np.random.default_rng(options.seed)
    known = stations.read(options.folder, random)
    first, second, third = random.spawn(3)
    forecast, forecast_rmse = forecasts.train(known, FORECAST_COPIES, first)
    print(f"Held-out forecasts: mean RMSE over stations, °C\n{forecast_rmse.T.round(3)}", flush=True)
    reconstruction, reconstruction_rmse = reconstructions.train(known, RECONSTRUCTION_COPIES, second)
    print(f"Held-out reconstructions: RMSE of the stations, °C\n{reconstruction_rmse.round(3)}")

    notes = {
        "seed": options.seed,
        "credit": CREDIT,
        "stations": [_summary(station) for station in known],
        "held_out_rmse_c": reconstruction_rmse.round(4).reset_index().to_dict("records"),
    }
    arrays = named("forecast", forecast) | named("reconstruction", reconstruction)
    arrays |= named("daily_range", ranges.train(known, RANGE_COPIES, third))
    data = stored.to_bytes(Fit(arrays, notes))
    (options.out / weights.PATH.name).write_bytes(data)
    (options.out / "checksum.py").write_text(CHECKSUM.format(hashlib.sha256(data).hexdigest()))


def _summary(station: stations.Station) -> dict[str, object]:
    observed = pd.to_datetime(station.record.days[np.isfinite(station.record.water)], unit="D")
    return {
        "station": station.name,
        "latitude": station.site.latitude,
        "longitude": station.site.longitude,
        "first_day": f"{observed[0]:%Y-%m-%d}",
        "last_day": f"{observed[-1]:%Y-%m-%d}",
    }


if __name__ == "__main__":
    main()
