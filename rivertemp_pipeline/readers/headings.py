"""What a column's heading says: the usual English and Portuguese names, and those of common loggers."""

import functools
import re
from dataclasses import dataclass

from rivertemp_pipeline.readers.units import Unit, fold, split_unit, unit_named
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER


@dataclass(frozen=True)
class Meaning:
    kind: str  # a variable, or a role such as `stamp` or `station`
    unit: Unit | None = None
    doubt: int = 0  # of two columns for one variable, the one with less doubt is read
    rest: str = ""  # the heading's other words, which tell one probe from the next
    assumed: bool = False  # the heading alone does not say so


Meanings = dict[int, Meaning]  # by column
# MAPPED is what the user says, and BARE a temperature that does not say of what.
MAPPED, EXACT, USUAL, LOOSE, BARE = range(-1, 4)

_STATION = "(?:station|site|gau?ge|estacao|posto|ponto(?: de (?:coleta|amostragem))?)"
_ID = r"(?: ?(?:id|code|cd|no|num|number|codigo))?"
_ROLES = {
    "year": "year|yr|yyyy|yy|ano|jahr|annee",
    "month": "month|mnth|mon|mo|mes|monat|mois",
    "day": "day|dd|dy|dia",
    "hour": "hour|hr|hh|hours",
    "minute": "minutes?|minuto|mi|min",
    "second": "seconds?|segundo|sec|seg|ss",
    "stamp": "yyyymmdd(?:hh)?(?:mm)?|mess datum",
    "am_pm": "am ?pm",
    "day_of_year": "doy|yday|jday|day of year|julian day|dia juliano",
    "day_length_s": "dayl(?: s)?",
    "zone": "tz(?: cd)?|(?:activity start time )?time ?zone(?: code)?|(?:utc|gmt) ?offset|fuso(?: horario)?",
    "uptime": r"(?:time |elapsed )?(?:millis|ms|milliseconds|uptime|elapsed)(?: \w+)?",
    "station": rf"(?:(?:cod(?:igo)?|cd|id) (?:d[ao] )?)?{_STATION}{_ID}"
    "|monitoring location id(?:entifier)?",
    # It stands for the station where no column gives a code.
    "station_name": rf"(?:location|river|stream|rio|local)(?:{_ID}| name)|{_STATION} ?name"
    rf"|nome (?:d[ao] )?{_STATION}",
    "probe": r"(?:probe|sensor|sonda|device)(?: ?(?:id|address|addr|name|no|number))?|rom(?: code)?|address"
    r"|logger(?: id| sn| serial)?|serial(?: no| number)?",
    "position_m": "(?:position|distance|distancia|posicao) m",
    "fault": "fault",
}
_STAMP_WORD = re.compile(
    r"date|data|time|stamp|timestamp|datetime|datahora|hora|horario|fecha|tiempo|heure|datum|zeit|unixtime"
    r"|uhrzeit|zeitpunkt|zeitstempel|tmstamp|dato|tid|cas|czas|epoch|dt|ts|utc|created|日期|时间"
)
_STAMP_FILLER = re.compile(
    r"and|e|de|da|do|of|in|at|local|standard|medicao|medida|leitura|coleta|sample|obs|observation|measurement"
    r"|reading|record(?:ed)?|log(?:ged)?|rtc|unix|iso|iso8601|gmt|z|lst|brt|(?:ak|[ecmph])[sd]t|\d+"
    r"|[ymdhs]+|aaaa|aa|am|pm|offset|index|activity|start"
    r"|[cew]es?t|mes?z|msk|sast|[an][sd]t|a[ecw][sd]t|nz[sd]t|[bjk]st"
)

_TEMPERATURE = r"(?:temp|temps|temperatures?|temperaturas?|temperatur|tmp|t)"
_NAMES = {  # tried in this order
    "dew_point_c": rf"(?:{_TEMPERATURE} )?(?:dew ?(?:point|pt)?|(?:ponto |pto )?orvalho)(?: {_TEMPERATURE})?"
    "|td|dewp|tdew|tdmean|t2 ?m ?dew",
    WATER: r"tw|wt|wte?mp|t ?water|t ?agua|watertemp(?:erature)?|streamtemp|水温",
    AIR: r"ta|t ?air|t ?ar|airtemp(?:erature)?|ate?mp|t2m|tmean|tavg|tmed|气温",
    "air_temp_max_c": "tmax",
    "air_temp_min_c": "tmin",
    DISCHARGE: r"discharge|(?:stream ?)?flow(?: ?rate)?|q|qobs|vazao|vazoes|descarga(?: liquida)?"
    "|caudal|(?:discharge )?debit|abfluss|流量",
    "humidity_pct": r"(?:rel(?:ative)? ?)?(?:humidity|hum)|rh(?:2m)?|ur"
    r"|(?:h?umidade|umid|umi)(?: rel(?:ativa)?)?",
    "wind_speed_ms": r"wind ?(?:speed|spd|velocity)?|ws(?:2m|10m)?|wspd|awnd"
    r"|(?:vel |velocidade )?vento(?: velocidade)?",
    "evaporation_mm": r"(?:pan )?evap(?:oration|oracao)?(?: piche)?",
    "precipitation_mm": r"precip(?:itation|itacao)?|prec|prcp|ppt|rain(?:fall)?|chuva|pluviosidade",
    "net_solar_wm2": r"net (?:solar|short ?wave)(?: radiation)?",
    "shortwave_wm2": r"(?:incoming )?(?:short ?wave|solar|global)(?: rad(?:iation)?)?|srad|radiation"
    r"|radiacao(?: solar)?(?: global)?",
    "sunshine_h": r"sunshine(?: duration)?|insolacao",
    "cloud_cover_pct": r"cloud(?: cover|iness)?|nebulosidade",
    "pressure_hpa": r"(?:(?:atm|atmospheric|barometric|baro|station|surface) )?pressure|abs pres barom"
    r"|pressao(?: atm(?:osferica)?)?",
    "supply_v": r"(?:enviro ?diy mayfly )?(?:v ?batt?|batt?v?|battery|bateria|supply|vcc)(?: volt(?:age)?)?",
}
_OF_WATER = re.compile(r"\b(?:water|agua|stream|river|rio|creek|h2o|wasser|eau|acqua)\b")
_OF_AIR = re.compile(  # S-THB and S-THC are Onset's sensors of air temperature and humidity
    r"\b(?:air|aire|aria|luft|ar|ambiente?|atmospheric|outdoor|outside|seco|dry bulb|[ds]ht\d*|s th[bc])\b"
)
_DS18B20 = r"\bds ?18(?: ?[bs] ?20)?"
_PROBE = r"(?:probe|sensor|sonda|device|ch|channel|canal)"
_LOWEST, _HIGHEST = r"\bmin(?:imum|im[ao])?\b", r"\bmax(?:imum|im[ao])?\b"
_FILLER = re.compile(
    r"\b(?:in|em|d[aoe]|del|of|the|daily|diari[ao]|hourly|horari[ao]|mean|avg|average|medi[ao]|med|mittelwert"
    r"|tot(?:al)?|sum|acumulada|accumulated|cumulative|obs|observed|observada|measured|value|valor|ins|inst|instantaneous|deg"
    r"|degrees|compensada|comp|bulbo)\b"
)
# Columns about a measurement, and temperatures of things that are neither the river nor the air.
_NOT_A_MEASUREMENT = re.compile(
    r"\b(?:flags?|qc|qa|quality|qual|qualifier|cd|code|status|grade|source|coverage|count|sd|std|stdev|error"
    r"|err|diff|delta|change|range|anomaly|offset|lag\d*|pred|predicted|forecast|sim|simulated|model|modell?ed"
    r"|prevista|units?|notes?|comments?|id|time|date|hora|raw|adc|setpoint|cpu|board|rtc|ds323\d|mayfly"
    r"|internal|int|panel|chip|box|case|enclosure|batt?|battery|soil|solo|ground|snow|road|sediment|wet|umido|apparent"
    r"|feels|bm[ep]\d+|dew|orvalho|tm[xn]|variance|pts|uncert\w*|qf|heat index|chill|room|threshold"
    r"|limit|normal|compensated|rolling|moving|7 ?da?y?|7 ?dadm|attributes|heure|days)\b"
)
# HOBOware appends `(LGR S/N: 1, SEN S/N: 2, LBL: Air)`, of which only the label has a meaning.
_SERIALS = re.compile(r"(?i)(?:LGR|SEN) S/N: ?[^,)]*|#\d{5,}|LBL:|\(AUT\)|\bc:\d+")
_SENSOR_AND_PLACE = re.compile(r"\(S-\w{3} [^)]*\)(,[^,]*).*")  # HOBOlink's `RH (S-THB 1:2-2), %, Roof`
_SUMMARY = re.compile(
    r"(?:sub ?|grand |monthly |annual )?(?:totals?|totais|sum|soma|mean|average|avg|medias?|median|count|sd"
    r"|st ?d|st ?dev|desvio|(?:min|max)(?:imum|im[ao])?)\b"
)
_USGS_CODES = {
    "00010": (WATER, "C"),
    "00011": (WATER, "F"),
    "00020": (AIR, "C"),
    "00021": (AIR, "F"),
    "00060": (DISCHARGE, "ft3/s"),
    "30208": (DISCHARGE, "m3/s"),
    "00045": ("precipitation_mm", "in"),
    "00035": ("wind_speed_ms", "mph"),
    "00052": ("humidity_pct", "%"),
}
_STATISTICS = {"": "", "00000": "", "00011": "", "00003": "", "00006": "", "mean": "", "sum": ""} | {
    **dict.fromkeys(("00001", "maximum"), "_max"),
    **dict.fromkeys(("00002", "minimum"), "_min"),
}
# `81559_00060_00003` in RDB; the agency's R and Python clients write `X_00060_00003` and `00060_Mean`.
_SERIES = re.compile(r"(?:(.{1,80}?)_)??(\d{5})(?:_(000\d\d|[a-z]{3,7}))?", re.I)


def _bracketed(heading: str) -> tuple[str, str]:
    """A heading, and what ends it in brackets: a unit or a time zone."""
    match = re.fullmatch(r"(.+?)[(\[]([^(\[]{1,40})[)\]]\s*", heading[:300], re.S)
    return (match[1], match[2]) if match else (heading, "")


@functools.lru_cache(maxsize=4096)
def role_of(heading: str) -> str | None:
    """What a column that is not a measurement is for."""
    words = fold(heading)
    if role := next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, words)), None):
        return role
    others = [word for word in fold(_bracketed(heading)[0]).split() if not _STAMP_FILLER.fullmatch(word)]
    return "stamp" if others and all(map(_STAMP_WORD.fullmatch, others)) and not words[0].isdigit() else None


@functools.lru_cache(maxsize=4096)
def meaning_of(heading: str) -> Meaning | None:
    if role := role_of(heading):
        return Meaning(role)
    if (series := _SERIES.fullmatch(heading)) and series[3] in _USGS_CODES and series[2] not in _USGS_CODES:
        return meaning_of(f"ts{heading}")  # it begins with a series id of five digits
    if series and series[2] in _USGS_CODES:
        (name, code), extreme = _USGS_CODES[series[2]], str(_STATISTICS.get((series[3] or "").lower()))
        name = name.replace("_temp_c", f"_temp{extreme}_c") if "_temp_" in name else name + extreme
        probe = (series[1] or "").removeprefix("ts")
        return Meaning(name, unit_named(code, name), USUAL, probe) if name in VARIABLES else None
    if not (words := fold(_SERIALS.sub("", heading[:300]))):
        return None
    if (name := words.replace(" ", "_")) in VARIABLES:
        return Meaning(name, split_unit(words, name)[0], EXACT)
    unplaced = fold(_SERIALS.sub("", _SENSOR_AND_PLACE.sub(r"\1", heading[:300])))
    for variable, pattern in _NAMES.items():
        unit, rest = split_unit(unplaced, variable)
        place = "river|stream|rio" if variable in (WATER, DISCHARGE) else "air|ar|2 ?m|10 ?m"
        if re.fullmatch(pattern, " ".join(re.sub(rf"\b(?:{place})\b", "", _FILLER.sub("", rest)).split())):
            return Meaning(variable, unit, USUAL)
    return _temperature(words, heading) or _with_unknown_unit(heading)


def names_only_a_probe(words: str) -> bool:
    """Whether these words, such as `sensor 2` or none, leave open what was measured."""
    reading = r"(?:spot )?meas(?:urement)?|reading|value|leitura|valor"
    return bool(re.fullmatch(rf"(?:(?:{_PROBE}|{reading}|[a-z]\b|[sp](?=\d)|\d) ?)*", fold(words)[:60]))


def is_remark(cell: str) -> bool:
    """Whether a cell marks its row as a comment, or as one of totals or other statistics."""
    return cell.startswith("#") or bool(_SUMMARY.match(fold(cell)))


def distance_of(heading: str) -> float | None:
    """Metres downstream, where a heading is nothing but a distance."""
    if not (match := re.fullmatch(r"(?i)(?:x ?=? ?)?(-?\d+(?:[.,]\d+)?) ?(k?m)?", heading)):
        return None
    return float(match[1].replace(",", ".")) * (1000 if (match[2] or "").lower() == "km" else 1)


def are_positions(headings: list[str]) -> bool:
    """Whether they are all distances. Long whole numbers are stations' codes, recent ones years."""
    codes = all(re.fullmatch(r"\d{5,}|0\d+|(19|20)\d\d", heading) for heading in headings)
    return not codes and None not in map(distance_of, headings)


def _temperature(words: str, heading: str) -> Meaning | None:
    words = re.sub(r"(?<![a-z])(max|min|mean|avg)(?=water|air|temp)", r"\1 ", words)
    words = re.sub(r"\b(wasser|luft|water|stream|river|air)(?=temp|tmp)", r"\1 ", words)
    words = re.sub(r"\b(t|temp)(max|min|mean|avg|med)\b", r"\1 \2", words)
    words = re.sub(r"(temp|temperature|\bt)(\d+|[cf]\b)", r"\1 \2", re.sub(r"(\d)(temp)", r"\1 \2", words))
    unit, rest = split_unit(words, WATER)
    if signed := re.search(r"(?i)(0[.,]1|1/10|tenths(?: of)?)? ?[°º*] ?[cfk]\b", heading):
        unit = unit_named(signed[0], WATER) or Unit(signed[0])
    elif re.search(r"(?i)(probe|sensor|site|station|type)[ _][cfk]$", heading):  # a name, not a unit
        unit, rest = None, words
    in_degrees = unit and re.search(r"(?i)[°º℃℉]|deg|celsius|[(\[][CF][)\]]", heading)
    of_water = _OF_WATER.search(rest) or re.search(_DS18B20, rest)
    of_air = _OF_AIR.search(rest) or (not of_water and re.search(r"\b2 ?m\b", rest))
    rest, named = re.subn(rf"\b{_TEMPERATURE}\b|{_DS18B20}", "", rest)
    implied = (unit and (of_water or of_air)) or (in_degrees and names_only_a_probe(rest))
    if not (named or implied) or _NOT_A_MEASUREMENT.search(rest):
        return None
    if scaled := re.search(r"(?i)(?:0[.,]1|1/10|tenths(?: of)?) ?(?:deg\w*)? ?F\b", heading):
        unit = Unit(scaled[0])
    extreme = "_min" if re.search(_LOWEST, rest) else "_max" if re.search(_HIGHEST, rest) else ""
    for known in (_OF_WATER, _OF_AIR, _FILLER, _LOWEST, _HIGHEST):
        rest = re.sub(known, "", rest)
    others = " ".join(rest.split())
    doubt = BARE if not (of_water or of_air) else LOOSE if others and not others.isdigit() else USUAL
    serial = re.search(r"SEN S/N: ?(\w+)", heading)
    name = f"{'air' if of_air else 'water'}_temp{extreme}_c"
    return Meaning(name, unit, doubt, f"{others} {serial[1]}".strip() if serial else others)


def _with_unknown_unit(heading: str) -> Meaning | None:
    """`Discharge (acre-ft/d)` is a discharge, to be refused for its unit and not passed over in silence."""
    name, unit = _bracketed(heading)
    meaning = meaning_of(name) if unit else None
    if meaning is None or meaning.kind not in VARIABLES or meaning.unit:
        return None
    return Meaning(meaning.kind, Unit(unit), LOOSE) if "/" in unit or meaning.kind == DISCHARGE else None
