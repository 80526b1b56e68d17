"""Write the simulated basin as the files that its owners would have, gaps and faults included."""

import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from rivertemp_pipeline.demo import basin
from rivertemp_pipeline.errors import RivertempError

HEADLINE = "# Written by `rivertemp demo`. Every record is simulated, and backs no claim of accuracy.\n"
INMET_COLUMNS = {
    "air_temp_c": ("TEMPERATURA DO AR - BULBO SECO, HORARIA (°C)", 4.0),
    "humidity_pct": ("UMIDADE RELATIVA DO AR, HORARIA (%)", 0.0),
    "wind_speed_ms": ("VENTO, VELOCIDADE HORARIA (m/s)", 0.0),
}
PROBES = ("28-51-4D-55-4C-00-00-01", "28-51-4D-55-4C-00-00-02")
LOGGED_DAYS, NEW_LOGGER_DAYS = 45, 14


def write_demo(folder: Path, today: date) -> Path:
    """Three years and more of records that end yesterday, and their study file, which is returned."""
    study = folder / "demo.yaml"
    ours = study.is_file() and study.read_bytes().startswith(HEADLINE.encode())
    if not ours and (study.exists() or (folder / "records").exists()):
        raise RivertempError(f"{folder} has a demo.yaml or records of its own; name another folder")
    records = folder / "records"
    (records / "inbox").mkdir(parents=True, exist_ok=True)
    study.write_text(HEADLINE + yaml.safe_dump(_study(today), sort_keys=False, default_flow_style=None))

    sky = basin.weather(pd.date_range(date(today.year - 3, 1, 1), today, inclusive="left"))
    headwater, meadow, dam, city, brook, _ = (basin.river(gauge, sky).round(2) for gauge in basin.GAUGES)

    # The headwater has no gauge for discharge, and a logger has taken over from its daily readings.
    logged = headwater.index[-LOGGED_DAYS:]
    _write_log(headwater.loc[logged, "water_temp_c"], records / "inbox")
    headwater.loc[logged, "water_temp_c"] = np.nan
    headwater.drop(columns="discharge_m3s").to_csv(records / "headwater.csv")

    # The meadow's sensor was out for three weeks, and its weather comes from an INMET station.
    meadow.drop(meadow.index[400:421])[["water_temp_c", "discharge_m3s"]].to_csv(records / "meadow.csv")
    _write_inmet(sky, records / "inmet-simulated.zip")

    basin.reach(meadow.index[-4]).round(2).to_csv(
        records / "meadow-reach.csv", date_format="%Y-%m-%dT%H:%M:%SZ"
    )

    # The dam's operator saves from a Brazilian spreadsheet.
    dam.to_csv(records / "dam.csv", sep=";", decimal=",", date_format="%d/%m/%Y")

    # The city's probe drops out, and now and then reports its error code.
    city.loc[city.index[150:153], "water_temp_c"] = -9999
    city.loc[city.index[[300, 610]], "water_temp_c"] = 85
    city.to_csv(records / "city.csv")

    # Two sites share a thermometer on the bank. One got a logger two weeks ago, and the other has none.
    sky[["air_temp_c"]].round(1).to_csv(records / "air.csv")
    brook[["water_temp_c"]].tail(NEW_LOGGER_DAYS).to_csv(records / "new-logger.csv")
    return study


def _study(today: date) -> dict[str, object]:
    sources = {
        "headwater": [
            {"kind": "inbox", "path": "records/inbox", "quiet_after_h": None},
            "records/headwater.csv",
        ],
        "meadow": [
            "records/meadow.csv",
            {"path": "records/inmet-simulated.zip", "label": "inmet"},
            {"path": "records/meadow-reach.csv", "label": "reach"},
        ],
        "new-logger": ["records/new-logger.csv", "records/air.csv"],
        "ungauged": ["records/air.csv"],
    }
    stations = [
        {
            "station": gauge.station,
            "name": gauge.name,
            "group": gauge.group,
            "latitude": round(basin.LATITUDE - 0.15 * number, 2),
            "longitude": round(basin.LONGITUDE - 0.1 * number**2, 2),
            "depth_m": gauge.depth_m,
            "sources": sources.get(gauge.station, [f"records/{gauge.station}.csv"]),
        }
        for number, gauge in enumerate(basin.GAUGES)
    ]
    stations[1]["reach"] = {"test_start": today - timedelta(days=1)}
    gauged = ["headwater", "meadow", "dam", "city"]
    mid_seasons = (date(year, month, 15) for year in (today.year - 1, today.year) for month in (2, 5, 8, 11))
    return {
        "name": "demo",
        "title": "A simulated basin",
        "simulated": True,
        "timezone": basin.TIMEZONE,
        "stations": stations,
        "models": [
            "persistence",
            "lstm",
            "xlstm",
            {"model": "pinn_lstm", "pinn_epochs": 15, "hybrid_epochs": 4},
            "air2stream",
            "ridge",
            "ensemble",
        ],
        "grid": {"window": [7, 14], "learning_rate": [0.003, 0.006], "batch_size": [64]},
        "epochs": 12,
        "attribution": False,  # it is slow, and the audit makes it again
        "dates": [day for day in mid_seasons if day < today][-3:],
        "threshold_c": 24,
        "standards": [
            {"name": "Warm-water fish", "statistic": "daily_mean", "limit_c": 24},
            {"name": "Trout", "statistic": "weekly_mean", "limit_c": 22, "groups": ["natural", "regulated"]},
        ],
        "scenarios": [
            {"name": "Air 2 degrees warmer", "air_change_c": 2, "stations": gauged},
            {"name": "Flow 30 % lower", "discharge_factor": 0.7, "stations": gauged[1:]},
            {"name": "Heat wave", "air_change_c": 5, "over": "week", "stations": gauged},
        ],
        "site": "site",
    }


def _write_inmet(sky: pd.DataFrame, path: Path) -> None:
    hours = pd.DataFrame(
        {
            heading: basin.through_the_day(sky[name], "h", swing)
            for name, (heading, swing) in INMET_COLUMNS.items()
        }
    ).round(1)
    preamble = (
        "REGIAO:;S\nUF:;SC\nESTACAO:;SIMULADA\nCODIGO (WMO):;A000\nLATITUDE:;-27,0\nLONGITUDE:;-51,0\n"
        "ALTITUDE:;600\nDATA DE FUNDACAO:;01/01/00\n"
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for year, rows in hours.groupby(pd.DatetimeIndex(hours.index).year):
            stamps = pd.DatetimeIndex(rows.index)
            rows.insert(0, "Data", stamps.strftime("%Y/%m/%d"))
            rows.insert(1, "Hora UTC", stamps.strftime("%H00 UTC"))
            text = preamble + rows.to_csv(sep=";", decimal=",", index=False, lineterminator=";\n")
            name = f"INMET_S_SC_A000_SIMULADA_01-01-{year}_A_31-12-{year}.CSV"
            archive.writestr(zipfile.ZipInfo(name), text.encode("latin-1"), zipfile.ZIP_DEFLATED)


def _write_log(daily: pd.Series, inbox: Path) -> None:
    """Two probes, every ten minutes, in the probe's steps of 1/16 °C."""
    truth = basin.through_the_day(daily, "10min", 1.2)
    probes = [
        pd.DataFrame({"probe": probe, "water_temp_c": ((truth + offset) * 16).round() / 16})
        for probe, offset in zip(PROBES, (-0.04, 0.04), strict=True)
    ]
    log = pd.concat(probes).sort_index(kind="stable").rename_axis("time").reset_index()
    log.loc[log.index[700::1900], "water_temp_c"] = -127
    log.loc[log.index[5001], "water_temp_c"] = 85
    log.to_csv(
        inbox / f"simulated-{daily.index[-1]:%Y-%m-%d}.csv", index=False, date_format="%Y-%m-%dT%H:%M:%SZ"
    )
