"""What a column's heading says: the usual English and Portuguese names, and those of common loggers."""

import functools
import re
from dataclasses import dataclass

from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER
from rivertemp_pipeline.sources.formats.units import Unit, fold, split_unit


@dataclass(frozen=True)
class Meaning:
    kind: str  # a variable, or a role such as `stamp` or `station`
    unit: Unit | None = None
    doubt: int = 0  # of two columns for one variable, the one with less doubt is read
    rest: str = ""  # the heading's other words, which tell one probe from the next


EXACT, USUAL, LOOSE, BARE = range(4)  # BARE is a temperature that does not say of what
PARTS = ("year", "month", "day", "hour", "minute", "second", "day_of_year")

_STATION = "(?:station|site|gau?ge|estacao|posto)"
_ID = r"(?: (?:id|code|cd|no|num|number|codigo))?"
_STAMP_WORD = r"date|data|time|stamp|timestamp|datetime|datahora|hora|horario|fecha|datum|zeit|unixtime|epoch|dt|ts|日期|时间"
_STAMP_FILLER = (
    r"and|e|de|da|do|of|in|at|local|standard|medicao|medida|leitura|coleta|sample|obs|observation|measurement"
    r"|reading|record(?:ed)?|log(?:ged)?|rtc|unix|iso|iso8601|utc|gmt|z|lst|brt|ce?s?t|(?:ak|[ecmph])[sd]t|\d+"
    r"|[ymdhs]+|aaaa|aa|am|pm|offset|index"
)
_ROLES = {
    "year": "year|yr|yyyy|yy|ano",
    "month": "month|mon|mo|mes",
    "day": "day|dd|dia",
    "hour": "hour|hr|hh|hours",
    "minute": "minutes?|minuto|mi|min",
    "second": "seconds?|segundo|sec|seg|ss",
    "day_of_year": "doy|yday|day of year|julian day|dia juliano",
    "zone": "tz|tz cd|time ?zone|utc offset|fuso(?: horario)?",
    "uptime": r"(?:time |elapsed )?(?:millis|ms|milliseconds|uptime|elapsed)(?: \w+)?",
    "stamp": rf"(?:(?:{_STAMP_FILLER}) )*(?:{_STAMP_WORD}|utc|created at)(?: (?:{_STAMP_WORD}|{_STAMP_FILLER}))*",
    "station": rf"(?:(?:cod(?:igo)?|cd|id) (?:d[ao] )?)?{_STATION}{_ID}"
    "|monitoring location id|stationid|siteid",
    # It stands for the station where no column gives a code.
    "place": rf"(?:location|river|stream|rio|local)(?:{_ID}| name)|{_STATION} name|nome (?:d[ao] )?{_STATION}",
    "probe": r"(?:probe|sensor|sonda|device)(?: (?:id|address|addr|name|no|number))?|rom(?: code)?|address"
    r"|logger(?: id| sn| serial)?|serial(?: no| number)?",
    "position_m": "(?:position|distance|distancia|posicao) m",
    "fault": "fault",
}

_TEMPERATURE = r"(?:temp|temps|temperatures?|temperaturas?|temperatur|tmp|t)"
_NAMES = {  # tried in this order
    "dew_point_c": rf"(?:{_TEMPERATURE} )?(?:dew ?(?:point|pt)?|(?:d[oe] )?(?:(?:ponto|pto) )?(?:de )?orvalho)"
    rf"(?: {_TEMPERATURE})?|td|tdew|tdmean",
    WATER: r"tw|wt|wte?mp|t ?water|t ?agua|watertemp(?:erature)?|streamtemp|water t|水温",
    AIR: r"ta|t ?air|t ?ar|airtemp(?:erature)?|atemp|t2m|air t|tmean|tavg|tmed|气温",
    "air_temp_max_c": "t ?max",
    "air_temp_min_c": "t ?min",
    DISCHARGE: r"discharge|(?:stream ?)?flow(?: ?rate)?|q|qobs|vazao|vazoes|descarga(?: liquida)?|caudal|流量",
    "humidity_pct": r"(?:rel(?:ative)? )?(?:humidity|hum)|rh|ur|(?:h?umidade|umid|umi)(?: rel(?:ativa)?)?",
    "wind_speed_ms": r"wind ?(?:speed|spd|velocity)?|ws|wspd|(?:vel(?:ocidade)? (?:d[oe] )?)?vento(?: velocidade)?",
    "evaporation_mm": r"(?:pan )?evap(?:oration|oracao)?(?: (?:d[oe] )?piche)?",
    "precipitation_mm": r"precip(?:itation|itacao)?|prec|prcp|ppt|rain(?:fall)?|chuva|pluviosidade",
    "net_solar_wm2": r"net (?:solar|short ?wave)(?: radiation)?",
    "shortwave_wm2": r"(?:incoming )?(?:short ?wave|solar|global)(?: rad(?:iation)?)?|srad|radiation"
    r"|radiacao(?: solar)?(?: global)?",
    "sunshine_h": r"sunshine(?: duration)?|insolacao",
    "cloud_cover_pct": r"cloud(?: cover|iness)?|nebulosidade",
    "pressure_hpa": r"(?:(?:air|atm|atmospheric|barometric|baro|station|surface) )?pressure|abs pres barom"
    r"|pressao(?: atm(?:osferica)?)?",
    "supply_v": r"(?:enviro diy mayfly )?(?:v ?batt?|batt?v?|battery|bateria|supply|vcc)(?: volt(?:age)?)?",
}
_OF_WATER = {"water", "agua", "stream", "river", "rio", "creek", "h2o", "wasser"}
_OF_AIR = re.compile(
    r"\b(?:air|ar|ambient|ambiente|atmospheric|outdoor|outside|seco|dry|2 ?m|dht\d*|sht\d+)\b"
)
_LOWEST, _HIGHEST = r"\bmin(?:imum|im[ao])?\b", r"\bmax(?:imum|im[ao])?\b"
_FILLER = re.compile(
    r"\b(?:d[aoe]|of|the|daily|diari[ao]|hourly|horari[ao]|mean|avg|average|medi[ao]|med|total|sum|acumulada"
    r"|obs|observed|observada|measured|value|valor|ins|inst|deg|degrees|compensada|comp|bulbo?)\b"
)
# Columns about a measurement, and temperatures of things that are neither the river nor the air.
_NOT_A_MEASUREMENT = re.compile(
    r"\b(?:flags?|qc|qa|quality|qual|qualifier|cd|code|status|grade|source|coverage|count|sd|std|stdev|error"
    r"|err|diff|delta|change|range|anomaly|offset|lag\w*|pred\w*|forecast|sim|simulated|model\w*|prevista"
    r"|units?|notes?|comments?|id|time|date|hora|raw|adc|setpoint|cpu|board|rtc|ds323\d|mayfly|internal|int"
    r"|panel|ptemp|chip|box|case|enclosure|batt?|battery|soil|solo|ground|sediment|wet|umido|apparent|feels"
    r"|bm[ep]\d+|dew|orvalho)\b"
)


@functools.lru_cache(maxsize=4096)
def meaning_of(heading: str) -> Meaning | None:
    if not (words := fold(_without_serials(heading))):
        return None
    for role, pattern in _ROLES.items():
        if re.fullmatch(pattern, words):
            return Meaning(role)
    if (name := words.replace(" ", "_")) in VARIABLES:
        return Meaning(name, split_unit(words, name)[0], EXACT)
    for variable, pattern in _NAMES.items():
        unit, rest = split_unit(words, variable)
        plain = " ".join(_FILLER.sub("", rest).split())
        for candidate in (rest, plain, re.sub(r"^(?:river|stream|air) | (?:ar|rio|2 ?m|10 ?m)$", "", plain)):
            if re.fullmatch(pattern, candidate) and (variable != WATER or "air" not in words):
                return Meaning(variable, unit, USUAL)
    return _temperature(words, heading) or _with_unknown_unit(heading)


def _without_serials(heading: str) -> str:
    """HOBOware appends `(LGR S/N: 1, SEN S/N: 2, LBL: Air)`, of which only the label has a meaning."""
    return re.sub(r"(?:(?:LGR|SEN) S/N: ?[^,)]*|LBL:|\(AUT\))", "", heading[:300])


def _temperature(words: str, heading: str) -> Meaning | None:
    words = re.sub(r"(temp|temperature|\bt)(\d+|[cf]\b)", r"\1 \2", re.sub(r"(\d)(temp)", r"\1 \2", words))
    unit, rest = split_unit(words, WATER)
    if unit and unit.name != "C" and re.search(r"(?i)(probe|sensor|site|station|type)[ _][fk]$", heading):
        unit, rest = None, words
    rest, named = re.subn(rf"\b{_TEMPERATURE}\b|\bds ?18(?:[bs] ?20)?\b", "", rest)
    in_degrees = unit is not None and bool(re.search(r"[°º℃℉]|deg|celsius|[(\[][CF][)\]]", heading))
    medium = bool(_OF_WATER.intersection(rest.split()) or _OF_AIR.search(rest))
    if not (named or in_degrees or (unit and medium)) or _NOT_A_MEASUREMENT.search(rest):
        return None
    extreme = "_min" if re.search(_LOWEST, rest) else "_max" if re.search(_HIGHEST, rest) else ""
    of_air = bool(_OF_AIR.search(rest))
    rest = _OF_AIR.sub("", _FILLER.sub("", re.sub(f"{_LOWEST}|{_HIGHEST}", "", rest)))
    others = " ".join(word for word in rest.split() if word not in _OF_WATER)
    doubt = BARE if not medium else LOOSE if others and not others.isdigit() else USUAL
    serial = re.search(r"SEN S/N: ?(\w+)", heading)
    name = f"{'air' if of_air else 'water'}_temp{extreme}_c"
    return Meaning(name, unit, doubt, f"{others} {serial[1]}" if serial else others)


def bracketed(heading: str) -> str:
    """What ends a heading in brackets, which is where a unit is written."""
    match = re.search(r"[(\[]([^(\[]{1,25})[)\]]\s*$", _without_serials(heading))
    return match[1].strip(" ,") if match else ""


def _with_unknown_unit(heading: str) -> Meaning | None:
    """`Discharge (acre-ft/d)` is a discharge, to be refused for its unit and not passed over in silence."""
    inside = bracketed(heading)
    if "/" not in inside or inside not in heading:
        return None
    meaning = meaning_of(heading[: heading.rindex(inside) - 1])
    known = meaning and meaning.kind in VARIABLES
    return Meaning(meaning.kind, Unit(inside, "", float("nan")), LOOSE) if meaning and known else None
