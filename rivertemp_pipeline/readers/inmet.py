"""INMET's files: the yearly archives' members, BDMEP's exports old and new, and the browser's tables.

Columns are chosen by their full name, since a loose match would take the station's CPU for the air.
"""

import re
import unicodedata
from dataclasses import replace

import pandas as pd

from rivertemp_pipeline.readers import inmet_days
from rivertemp_pipeline.readers.columns import recognise
from rivertemp_pipeline.readers.grids import Sheet
from rivertemp_pipeline.readers.headings import BARE, EXACT, Meaning, meaning_of
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.records import Record, settle, station_key
from rivertemp_pipeline.readers.tables import read_table
from rivertemp_pipeline.readers.timeline import coarse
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
    return {
        _key(heading): variable for variable, spellings in names.items() for heading in spellings.split("|")
    }


_HOURLY_KEYS, _DAILY_KEYS = _by_key(_HOURLY), _by_key(_DAILY)
_FUSED = _key("VelocidadeVentoInsolacao")  # the old BDMEP forgot the separator between these two names


def _is_utc_hour(sheet: Sheet) -> bool:
    """Whether the file has one of INMET's hour columns. In the old BDMEP only the hours themselves tell."""
    words = [fold(heading) for heading in sheet.headings]
    if {"estacao", "data", "hora"} <= set(words):
        return all(cell.zfill(4) in ("0000", "1200", "1800") for cell in sheet.sample(words.index("hora")))
    return "hora utc" in words or ("hora medicao" in words and "data medicao" in words)


def is_inmet(sheet: Sheet) -> bool:
    known = [heading for heading in sheet.headings if _key(heading) in _HOURLY_KEYS | _DAILY_KEYS]
    if _is_monthly(sheet) or any(
        re.search("(?i)[, ] ?(diari|horari)[ao] ?\\(|^radiacao gl", h) for h in known
    ):
        return True
    # Short names such as `Chuva (mm)` are anybody's, and such a table is read by the usual rules.
    own = any(re.search(r"(?i)ins\b|\[|comp|bulbo|piche|tempm|hora ant|\(aut", heading) for heading in known)
    from_bdmep = any("BDMEP" in "".join(row) for row in sheet.above)
    return bool(known) and (own or from_bdmep) and _is_utc_hour(sheet)


def _is_monthly(sheet: Sheet) -> bool:
    return any(", MENSAL" in heading.upper() for heading in sheet.headings)


def read_inmet(sheet: Sheet, options: ReadOptions, as_written: bool) -> Record:
    if _is_monthly(sheet):
        raise coarse(sheet.name)
    if _FUSED in (keys := list(map(_key, sheet.headings))):
        column = keys.index(_FUSED)
        sheet.headings[column] = "Insolacao"
        sheet.insert_heading(column, "VelocidadeVento")
    code, zone = _station(sheet)
    if code and options.station and station_key(code) != station_key(options.station):
        return Record(pd.DataFrame(), stations=[code])
    if _is_utc_hour(sheet):
        options = options.model_copy(update={"timezone": "UTC"})
    if options.day_first is None and not _saved_month_first(sheet):
        options = options.model_copy(update={"day_first": True})

    hourly, daily = _read(sheet, _HOURLY_KEYS, options), _read(sheet, _DAILY_KEYS, options)
    if not (record := hourly or daily):
        return read_table(sheet, recognise(sheet, options), options)
    if record.frame.empty:
        return record
    frames = inmet_days.arrange(hourly.frame if hourly else None, daily.frame if daily else None, as_written)
    frame = pd.concat(frames, ignore_index=True)
    if code and "station" not in frame:
        frame["station"] = code
    notes = [note for note in record.notes if not note.startswith("columns not read")]
    return Record(settle(frame, lambda *_: sheet.name), notes, zone, [code] if code else record.stations)


def _meaning(heading: str, keys: dict[str, str]) -> Meaning | None:
    if variable := keys.get(_key(heading)):
        return Meaning(variable, unit_named(_UNITS.get(variable, VARIABLES[variable].unit), variable), EXACT)
    # People paste their river's columns beside the weather.
    meaning = meaning_of(heading)
    if meaning is None or meaning.kind not in VARIABLES or meaning.doubt == EXACT:
        return meaning
    return meaning if meaning.kind in (WATER, DISCHARGE) and meaning.doubt != BARE else None


def _read(sheet: Sheet, keys: dict[str, str], options: ReadOptions) -> Record | None:
    if not any(_key(heading) in keys for heading in sheet.headings):
        return None
    own = replace(sheet, above=[], columns=list(sheet.columns), notes=[])
    return read_table(own, recognise(own, options, lambda heading: _meaning(heading, keys)), options)


def _saved_month_first(sheet: Sheet) -> bool:
    """INMET puts the day first, but an American spreadsheet that saves the file again does not."""
    dates = (sheet.sample(column) for column, heading in enumerate(sheet.headings) if "data" in fold(heading))
    return any(re.match(r"\d\d?/(1[3-9]|[23]\d)/", cell) for cell in next(dates, []))


def _station(sheet: Sheet) -> tuple[str | None, str | None]:
    """The station's code and time zone, where the lines above the header give them."""
    preamble = "\n".join(" ".join(row) for row in sheet.above)
    code = re.search(r"(?i)(?:codigo[^:\n]*:\W*|OMM: *|^.*\()([A-Z]\d{3}|\d{5})\b", preamble)
    state = re.search(r"\bUF:\W*([A-Z]{2})\b|- ([A-Z]{2}) +\(OMM", preamble)
    zones = (zone for zone, states in _STATES_BY_ZONE.items() if state and (state[1] or state[2]) in states)
    return code[1] if code else None, next(zones, None)
