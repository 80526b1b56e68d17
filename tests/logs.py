"""Simulated sub-daily logs."""

import numpy as np
import pandas as pd


def log(days=3, start="2024-03-01", step="10min", mean=15.0, swing=1.5, zone="UTC"):
    """A probe's readings over whole local days, as `read_file` gives them: a sine, warmest at 15:00."""
    end = pd.Timestamp(start) + pd.Timedelta(days=days)
    time = pd.date_range(start, end, freq=step, tz=zone, inclusive="left", unit="us")
    water = mean + swing * np.sin(2 * np.pi * (time.hour + time.minute / 60 - 9) / 24)
    return pd.DataFrame({"time": time.tz_convert("UTC"), "water_temp_c": np.round(water, 4)})


def as_csv(rows):
    return rows.to_csv(
        index=False, date_format="%Y-%m-%dT%H:%M:%SZ", float_format="%.4f", lineterminator="\n"
    )
