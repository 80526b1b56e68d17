"""The training stations, their folds, and the altered copies of them that the networks learn from."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from rivertemp_pipeline.models.pretrained.climate import CYCLE, WAVES
from rivertemp_pipeline.models.pretrained.record import WATER_MAX, Record
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS, Site
from rivertemp_pipeline.models.seasons import Array, Rows

FOLDS = 6
FOLD_DAYS = 73  # the folds in time take turns in blocks of this length, so each falls in other seasons


@dataclass(frozen=True)
class Station:
    name: str
    region: str
    fold: int
    site: Site
    record: Record
    maxima: Array  # the daily maximum of the water


def read(folder: Path, random: Generator) -> list[Station]:
    table = pd.read_csv(folder / "stations.csv", index_col="station")
    order = table.iloc[random.permutation(len(table))].sort_values("region", kind="stable").index
    stations = []
    for name, days in pd.read_parquet(folder / "days.parquet").set_index("date").groupby("station"):
        days = days.asfreq("D")
        row = table.loc[str(name)]
        site = Site.of({key: row[key] for key in SITE_KEYS})
        fold = list(order).index(name) % FOLDS
        maxima = Record.of(days, WATER_MAX).water
        stations.append(Station(str(name), str(row["region"]), fold, site, Record.of(days), maxima))
    return stations


def time_fold(days: Rows) -> Rows:
    return days // FOLD_DAYS % FOLDS


def altered(station: Station, random: Generator) -> Station:
    """The station as another user might hold it: with other weather data, and with less known of it."""
    record = station.record
    # PRISM's day ends in the local morning, about 0.6 days before the gauge's. Users' weather may not.
    lagging = station.region == "us"
    shift = random.choice([0, random.uniform(0.3, 0.8)]) if lagging else random.uniform(-0.4, 0.4)
    air = _shifted(record.air, shift)
    mean = np.nanmean(air)
    air = mean + random.normal(0, 0.6) + (air - mean) * random.uniform(0.93, 1.07)
    air += random.normal(0, random.uniform(0, 0.5), len(air))
    if random.random() < 0.15:
        air = with_gaps(air, random, 60, random.choice([2, 6, 30]))
    discharge = record.discharge if random.random() < 0.45 else np.full_like(air, np.nan)
    if random.random() < 0.15:
        discharge = with_gaps(discharge, random, 100, 15)
    weather = np.where((random.random(4) < 0.75) & (random.random() < 0.55), record.weather, np.nan)
    record = replace(record, air=air, discharge=discharge, weather=weather)
    station = replace(station, record=record, site=_vaguer(station.site, random))
    mild = np.nanquantile(station.record.water, 0.02) > 2 and lagging
    return _tropical(station, random) if mild and random.random() < 0.2 else station


def cropped(station: Station, start: int, stop: int) -> Station:
    return replace(station, record=station.record.between(start, stop), maxima=station.maxima[start:stop])


def with_gaps(values: Array, random: Generator, kept_days: float, lost_days: float) -> Array:
    """The values, with runs of days kept and lost in turn. The runs have these mean lengths."""
    runs = random.geometric([1 / kept_days, 1 / lost_days], (len(values) // 2 + 1, 2)).ravel()
    lost = np.searchsorted(np.cumsum(runs), np.arange(len(values)), side="right") % 2 == 1
    return np.where(lost, np.nan, values)


def _shifted(values: Array, days: float) -> Array:
    """The series so many days later. Windowed sinc interpolation does not smooth it, which would show."""
    offsets = np.arange(-3, 4) - days
    kernel = np.sinc(offsets) * np.sinc(offsets / 4)
    return np.correlate(np.pad(values, 3, mode="edge"), kernel / kernel.sum())


def _vaguer(site: Site, random: Generator) -> Site:
    """The site with some keys unknown and the others blurred, so that they do not name the station."""
    assert site.latitude is not None and site.longitude is not None
    area = site.drainage_area_km2
    blurred = {
        "latitude": site.latitude + random.normal(0, 0.7),
        "longitude": site.longitude + random.normal(0, 1.0),
        "drainage_area_km2": area and area * random.lognormal(0, 0.3),
        "below_dam": site.below_dam,
    }
    known = (random.random(4) < [0.95, 0.75, 0.8, 0.8]) & (random.random() < 0.9)
    return Site.of({key: value for (key, value), kept in zip(blurred.items(), known, strict=True) if kept})


def _tropical(station: Station, random: Generator) -> Station:
    """A simulated tropical river: a mild one made warm, with little of its year and calmer weather."""
    record, latitude = station.record, random.uniform(-25, 25)
    waves = WAVES[record.days % CYCLE]
    year = np.sign(latitude) * random.uniform(0.02, 0.08 + abs(latitude) / 70)
    calm = random.uniform(0.2, 0.6)
    warming = random.uniform(18, 28) - np.nanmean(record.air)

    def normal(values: Array) -> Array:
        seen = np.isfinite(values)
        return np.asarray(np.linalg.lstsq(waves[seen], values[seen])[0])

    def moved(values: Array, usual: Array, level: float, share: float) -> Array:
        swing = waves[:, 1:] @ usual[1:]
        return np.asarray(level + year * swing + share * (values - usual[0] - swing))

    usual_air, usual_water = normal(record.air), normal(record.water)
    air = moved(record.air, usual_air, usual_air[0] + warming, calm)
    air += random.normal(0, random.uniform(0, 0.5), len(air))
    # Warm water loses more heat by evaporation, so it stands lower against the air.
    level = usual_air[0] + warming + 0.6 * (usual_water[0] - usual_air[0]) + random.normal(-0.7, 0.8)
    share = calm * random.uniform(0.9, 1.7)
    water = moved(record.water, usual_water, level, share)
    known = {"latitude": None if station.site.latitude is None else latitude, "longitude": None}
    return replace(
        station,
        region="simulated",
        site=station.site.model_copy(update=known),
        record=replace(record, air=air, water=water),
        maxima=water + station.maxima - record.water,
    )
