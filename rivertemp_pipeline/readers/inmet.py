"""INMET's files: the yearly archives' members, BDMEP's exports old and new, and the browser's tables.

Columns are chosen by their full name, since a loose match would take the station's CPU for the air.
"""

import re
import unicodedata
from dataclasses import replace

import pandas as pd

from rivertemp_pipeline.readers import inmet_days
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
_STATES_BY_ZONE = {
    "America/Sao_Paulo": "SP RJ MG ES PR SC RS GO DF",
    "America/Bahia": "BA",
    "America/Maceio": "AL SE",
    "America/Recife": "PE",
    "America/Fortaleza": "CE MA PB PI RN",
    "America/Belem": "PA AP",
    "America/Araguaina": "TO",
    "America/Campo_Grande": "MS",
    "America/Cuiaba": "MT",
    "America/Porto_Velho": "RO",
    "America/Boa_Vista": "RR",
    "America/Manaus": "AM",
    "America/Rio_Branco": "AC",
}


def _key(heading: str) -> str:
    """Only the consonants that no encoding damages: INMET itself has written `ESTAC?O` for `ESTAÇÃO`."""
    heading = re.sub(r"(?i)\(AUT\)", "", unicodedata.normalize("NFKC", heading[:200]))
    return re.sub("[^bdfghj-np-tv-z]", "", fold(re.sub(r"[^\x00-\x7f]", "", heading)))


def _by_key(names: dict[str, str]) -> dict[str, str]:
    return {_key(heading): variable for variable, text in names.items() for heading in text.split("|")}


_HOURLY_KEYS, _DAILY_KEYS = _by_key(_HOURLY), _by_key(_DAILY)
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
    if not _saved_month_first(table):
        plan.choose("date_format", "dmy")
    infer_plan(replace(table, above=()), plan, _meaning)
    plan.notes = [note for note in plan.notes if not note.startswith("columns not read")]
    return table


def apply(table: Table, settings: ReadOptions, as_written: bool) -> Record:
    """The hourly columns and the daily ones are read apart, since one variable may have both."""
    code, zone = _station(table)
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
    frames = inmet_days.arrange(hourly.frame if hourly else None, daily.frame if daily else None, as_written)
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


def _saved_month_first(table: Table) -> bool:
    """INMET puts the day first, but an American spreadsheet that saves the file again does not."""
    dates = (table.sample(column) for column, heading in enumerate(table.headings) if "data" in fold(heading))
    return any(re.match(r"\d\d?/(1[3-9]|[23]\d)/", cell) for cell in next(dates, []))


def _station(table: Table) -> tuple[str | None, str | None]:
    """The station's code and time zone, where the lines above the header give them."""
    preamble = "\n".join(" ".join(row) for row in table.above)
    code = re.search(r"(?i)(?:codigo[^:\n]*:\W*|OMM: *|^.*\()([A-Z]\d{3}|\d{5})\b", preamble)
    state = re.search(r"\bUF:\W*([A-Z]{2})\b|- ([A-Z]{2}) +\(OMM", preamble)
    zones = (zone for zone, states in _STATES_BY_ZONE.items() if state and (state[1] or state[2]) in states)
    return code[1] if code else None, next(zones, None)
