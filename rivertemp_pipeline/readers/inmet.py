"""INMET's files: the yearly archives' members, BDMEP's exports old and new, and the browser's tables.

Columns are chosen by their full name, since a loose match would take the station's CPU for the air. Each
value is then put where it counts towards the right local day, and never before it was known.
"""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd

from rivertemp_pipeline.readers.applying import apply_plan
from rivertemp_pipeline.readers.errors import coarse
from rivertemp_pipeline.readers.grids import Table
from rivertemp_pipeline.readers.headings import BARE, EXACT, Meaning, meaning_of
from rivertemp_pipeline.readers.inference import infer_plan
from rivertemp_pipeline.readers.options import IGNORE, ReadOptions
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.records import Record, settle, station_key
from rivertemp_pipeline.readers.units import fold, unit_named
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER

Frames = list[pd.DataFrame]
_HOURLY = {
    AIR: "TEMPERATURA DO AR - BULBO SECO, HORARIA (°C)|Temp. Ins. (C)|Temp. [Hora] (C)|TempBulboSeco",
    "air_temp_max_c": "TEMPERATURA MÁXIMA NA HORA ANT. (°C)|Temp. Max. (C)",
    "air_temp_min_c": "TEMPERATURA MÍNIMA NA HORA ANT. (°C)|Temp. Min. (C)",
    "dew_point_c": "TEMPERATURA DO PONTO DE ORVALHO (°C)|Pto Orvalho Ins. (C)",
    "humidity_pct": "UMIDADE RELATIVA DO AR, HORARIA (%)|Umi. Ins. (%)|Umi. (%)|UmidadeRelativa",
    "wind_speed_ms": "VENTO, VELOCIDADE HORARIA (m/s)|Vel. Vento (m/s)|VelocidadeVento",
    "precipitation_mm": "PRECIPITAÇÃO TOTAL, HORÁRIO (mm)|Chuva (mm)",
    "shortwave_wm2": "RADIACAO GLOBAL (Kj/m²)|Radiacao (KJ/m²)",
    "cloud_cover_pct": "NEBULOSIDADE, HORARIA (décimos)|Nebulosidade (Decimos)|Nebulosidade",
    "pressure_hpa": "PRESSAO ATMOSFERICA AO NIVEL DA ESTACAO, HORARIA (mB)|Pressao Ins. (hPa)|Pressao (hPa)"
    "|PressaoAtmEstacao",
}
_DAILY = {
    AIR: "TEMPERATURA MEDIA COMPENSADA, DIARIA(°C)|TEMPERATURA MEDIA, DIARIA(°C)|Temp Comp Media",
    "air_temp_max_c": "TEMPERATURA MAXIMA, DIARIA(°C)|TempMaxima"
    "|Temp. Max. [Diaria] (h)|Temp. Max. [Diaria] (C)",
    "air_temp_min_c": "TEMPERATURA MINIMA, DIARIA(°C)|TempMinima"
    "|Temp. Min. [Diaria] (h)|Temp. Min. [Diaria] (C)",
    "dew_point_c": "TEMPERATURA DO PONTO DE ORVALHO MEDIA DIARIA(°C)",
    "humidity_pct": "UMIDADE RELATIVA DO AR, MEDIA DIARIA(%)|Umidade Relativa Media",
    "wind_speed_ms": "VENTO, VELOCIDADE MEDIA DIARIA(m/s)|Velocidade do Vento Media",
    "evaporation_mm": "EVAPORACAO DO PICHE, DIARIA(mm)|Evaporacao Piche",
    "precipitation_mm": "PRECIPITACAO TOTAL, DIARIO(mm)|Chuva [Diaria] (mm)|Precipitacao",
    "sunshine_h": "INSOLACAO TOTAL, DIARIO(h)|Insolacao (h)|Insolacao",
    "pressure_hpa": "PRESSAO ATMOSFERICA MEDIA DIARIA(mB)",
}
_UNITS = {"shortwave_wm2": "kJ/m2/h", "cloud_cover_pct": "tenths"}
_ZONES_AND_STATES = (
    "Sao_Paulo SP RJ MG ES PR SC RS GO DF, Bahia BA, Maceio AL SE, Recife PE, Fortaleza CE MA PB PI RN, "
    "Belem PA AP, Araguaina TO, Campo_Grande MS, Cuiaba MT, Porto_Velho RO, Boa_Vista RR, Manaus AM, "
    "Rio_Branco AC"
)
_MAX, _MIN, _RAIN, _SUN = "air_temp_max_c", "air_temp_min_c", "precipitation_mm", "shortwave_wm2"
_OVER_THE_HOUR_BEFORE = (_MAX, _MIN, _RAIN, _SUN)
# INMET's weights for a conventional station's readings at 12 and 18 UTC, and at the 00 UTC that ends the day.
_WEIGHTS = dict.fromkeys(("wind_speed_ms", "pressure_hpa", "cloud_cover_pct", "dew_point_c"), (1, 1, 1))
_WEIGHTS["humidity_pct"] = (1, 1, 2)
_TWILIGHT_WM2 = 150


def _key(heading: str) -> str:
    """Only the consonants that no encoding damages: INMET itself has written `ESTAC?O` for `ESTAÇÃO`."""
    heading = re.sub(r"(?i)\(AUT\)", "", unicodedata.normalize("NFKC", heading[:200]))
    return re.sub("[^bdfghj-np-tv-z]", "", fold(re.sub(r"[^\x00-\x7f]", "", heading)))


_HOURLY_KEYS = {_key(heading): name for name, text in _HOURLY.items() for heading in text.split("|")}
_DAILY_KEYS = {_key(heading): name for name, text in _DAILY.items() for heading in text.split("|")}
_FUSED = _key("VelocidadeVentoInsolacao")  # the old BDMEP forgot the separator between these two names


def _is_utc_hour(table: Table) -> bool:
    """Whether the file has one of INMET's hour columns. In the old BDMEP only the hours themselves tell."""
    words = [fold(heading) for heading in table.headings]
    if {"estacao", "data", "hora"} <= set(words):
        return all(cell.zfill(4) in ("0000", "1200", "1800") for cell in table.sample(words.index("hora")))
    return "hora utc" in words or ("hora medicao" in words and "data medicao" in words)


def is_inmet(table: Table) -> bool:
    known = [heading for heading in table.headings if _key(heading) in _HOURLY_KEYS | _DAILY_KEYS]
    if any(", MENSAL" in heading.upper() for heading in table.headings):
        raise coarse(table.name)
    if any(re.search(r"(?i)[, ] ?(diari|horari)[ao] ?\(|^radiacao gl", heading) for heading in known):
        return True
    # Short names such as `Chuva (mm)` are anybody's, and such a table is read by the usual rules.
    own = any(re.search(r"(?i)ins\b|\[|comp|bulbo|piche|tempm|hora ant|\(aut", heading) for heading in known)
    from_bdmep = any("BDMEP" in "".join(row) for row in table.above)
    return bool(known) and (own or from_bdmep) and _is_utc_hour(table)


def infer(table: Table, plan: Plan) -> Table:
    """Fills in the plan, and returns the table with its header mended."""
    if _FUSED in (keys := list(map(_key, table.headings))):
        headings = ["Insolacao" if _key(heading) == _FUSED else heading for heading in table.headings]
        table = replace(table, headings=headings).with_heading(keys.index(_FUSED), "VelocidadeVento")
    plan.choose("layout", "inmet")
    if _is_utc_hour(table):
        plan.choose("clock", "UTC")
    dates = (table.sample(column) for column, heading in enumerate(table.headings) if "data" in fold(heading))
    if not any(re.match(r"\d\d?/(1[3-9]|[23]\d)/", x) for x in next(dates, [])):  # saved again, month first
        plan.choose("date_format", "dmy")
    infer_plan(replace(table, above=()), plan, _meaning)
    plan.notes = [note for note in plan.notes if not note.startswith("columns not read")]
    return table


def apply(table: Table, settings: ReadOptions, as_written: bool) -> Record:
    """The hourly columns and the daily ones are read apart, since one variable may have both."""
    code, zone = (None, None) if "station" in table.headings else _station(table)
    if code and settings.station and station_key(code) != station_key(settings.station):
        return Record(pd.DataFrame(), stations=[code])
    measured = {label for label, kind in settings.columns.items() if kind in VARIABLES}
    by_day = {label for label in measured if _key(label) in _DAILY_KEYS}
    by_day = by_day if any(_key(label) in _HOURLY_KEYS for label in measured) else measured

    def read(labels: set[str]) -> Record | None:
        columns = settings.columns | dict.fromkeys(measured - labels, IGNORE)
        return apply_plan(table, settings.model_copy(update={"columns": columns})) if labels else None

    hourly, daily = read(measured - by_day), read(by_day)
    if (record := hourly or daily or apply_plan(table, settings)).frame.empty:
        return record
    frames = _arrange(hourly.frame if hourly else None, daily.frame if daily else None, as_written)
    frame = pd.concat(frames, ignore_index=True)
    if code and "station" not in frame:
        frame["station"] = code
    notes = [*record.notes, *(daily.notes if daily else ())]
    return Record(settle(frame, lambda *_: table.name), notes, zone, [code] if code else record.stations)


def _meaning(heading: str) -> Meaning | None:
    if variable := _HOURLY_KEYS.get(_key(heading)) or _DAILY_KEYS.get(_key(heading)):
        return Meaning(variable, unit_named(_UNITS.get(variable, VARIABLES[variable].unit), variable), EXACT)
    # People paste their river's columns beside the weather.
    meaning = meaning_of(heading)
    if meaning is None or meaning.kind not in VARIABLES or meaning.doubt == EXACT:
        return meaning
    return meaning if meaning.kind in (WATER, DISCHARGE) and meaning.doubt != BARE else None


def _station(table: Table) -> tuple[str | None, str | None]:
    """The station's code and time zone, where the lines above the header give them."""
    preamble = "\n".join(" ".join(row) for row in table.above)
    code = re.search(r"(?i)(?:codigo[^:\n]*:\W*|OMM: *|^.*\()([A-Z]\d{3}|\d{5})\b", preamble)
    state = re.search(r"\bUF:\W*([A-Z]{2})\b|- ([A-Z]{2}) +\(OMM", preamble)
    zones = (x.split() for x in _ZONES_AND_STATES.split(",") if state and (state[1] or state[2]) in x)
    return code[1] if code else None, next((f"America/{city}" for city, *_ in zones), None)


def _arrange(hourly: pd.DataFrame | None, daily: pd.DataFrame | None, as_written: bool) -> Frames:
    """`hourly` has the columns that INMET calls hourly, and `daily` those that it calls daily."""
    if daily is not None and "time" in daily:
        daily = _by_date(daily)
    if hourly is None or as_written or "time" not in hourly:
        return [frame for frame in (hourly, daily) if frame is not None]
    hours = set(hourly["time"].dt.hour.unique())
    if 12 in hours and hours <= {0, 12, 18}:
        return _conventional(hourly, daily)
    return [*_automatic(hourly), *([] if daily is None else [daily])]


def _keys(frame: pd.DataFrame) -> list[str]:
    return ["station", "date"] if "station" in frame else ["date"]


def _by_date(rows: pd.DataFrame) -> pd.DataFrame:
    """A conventional station's daily values are spread over the rows of 00 and 12 UTC that bear their date.

    That date is the local day by whose end they are known; the stamp is up to a day earlier.
    """
    dated = rows.assign(date=rows["time"].dt.tz_localize(None).dt.normalize()).drop(columns="time")
    return dated.groupby(_keys(rows), as_index=False).first()


def _automatic(hourly: pd.DataFrame) -> Frames:
    """What covers the hour before its stamp moves to mid-hour, so that midnight's goes to the right day."""
    covering = [name for name in _OVER_THE_HOUR_BEFORE if name in hourly]
    instant = [name for name in VARIABLES if name in hourly and name not in covering]
    hours = hourly.drop(columns=instant)
    if _SUN in hours:
        hours[_SUN] = _dark_at_night(hours)
    hours["time"] -= pd.Timedelta(minutes=30)
    return [frame for frame, names in ((hourly.drop(columns=covering), instant), (hours, covering)) if names]


def _dark_at_night(hours: pd.DataFrame) -> pd.Series:
    """INMET leaves radiation empty at night. It is zero where that day's readings fade into the gap."""
    time = hours["time"]
    day = (time - pd.Timedelta(hours=6)).dt.normalize()  # 06 UTC is deep night all over Brazil
    by_day = hours[_SUN].groupby([day, hours["station"]] if "station" in hours else day)
    dawn = time.dt.hour.between(6, 11) & (by_day.bfill() < _TWILIGHT_WM2)
    dusk = ~time.dt.hour.between(6, 20) & (by_day.ffill() < _TWILIGHT_WM2)
    return hours[_SUN].mask(hours[_SUN].isna() & (dawn | dusk), 0.0)


def _conventional(hourly: pd.DataFrame, daily: pd.DataFrame | None) -> Frames:
    """Readings at 9, 15 and 21 h local time average too warm, so INMET's own daily means take their place."""
    keys = _keys(hourly)
    days = (_by_date(hourly[[*keys[:-1], "time"]]) if daily is None else daily).set_index(keys)
    if _RAIN in hourly:  # read once a day, at 12 UTC
        days[_RAIN] = _by_date(hourly).set_index(keys)[_RAIN]
    ending = (hourly["time"] - pd.Timedelta(hours=1)).dt.tz_localize(None).dt.normalize()
    readings = hourly.assign(date=ending).set_index(keys)
    noon, afternoon, evening = (readings[readings["time"].dt.hour == hour] for hour in (12, 18, 0))
    weighted = ((name, *weights) for name, weights in _WEIGHTS.items() if name in readings)
    means = {x: (a * noon[x] + b * afternoon[x] + c * evening[x]) / (a + b + c) for x, a, b, c in weighted}
    if AIR in readings and _MAX in days and _MIN in days:
        means[AIR] = (days[_MAX] + days[_MIN] + noon[AIR] + 2 * evening[AIR]) / 5
    for name, mean in means.items():
        if name not in days or days[name].isna().all():
            days[name] = np.round(mean, 6)
    rest = hourly.drop(columns=[name for name in days if name in hourly])
    return [frame for frame in (rest, days.reset_index()) if any(name in frame for name in VARIABLES)]
