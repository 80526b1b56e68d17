"""A fake of INMET's yearly ZIPs, in the layout used since 2020. Its stations are simulated, and named so."""

import hashlib
import io
import re
import zipfile
from datetime import UTC, datetime

import pandas as pd

from tests.fakes.server import Fake, Response
from tests.fakes.simulation import simulated_hours

COLUMNS = {
    "PRECIPITAÇÃO TOTAL, HORÁRIO (mm)": "precipitation_mm",
    "PRESSAO ATMOSFERICA AO NIVEL DA ESTACAO, HORARIA (mB)": None,
    "PRESSÃO ATMOSFERICA MAX.NA HORA ANT. (AUT) (mB)": None,
    "PRESSÃO ATMOSFERICA MIN. NA HORA ANT. (AUT) (mB)": None,
    "RADIACAO GLOBAL (Kj/m²)": None,
    "TEMPERATURA DO AR - BULBO SECO, HORARIA (°C)": "air_temp_c",
    "TEMPERATURA DO PONTO DE ORVALHO (°C)": "dew_point_c",
    "TEMPERATURA MÁXIMA NA HORA ANT. (AUT) (°C)": None,
    "TEMPERATURA MÍNIMA NA HORA ANT. (AUT) (°C)": None,
    "TEMPERATURA ORVALHO MAX. NA HORA ANT. (AUT) (°C)": None,
    "TEMPERATURA ORVALHO MIN. NA HORA ANT. (AUT) (°C)": None,
    "UMIDADE REL. MAX. NA HORA ANT. (AUT) (%)": None,
    "UMIDADE REL. MIN. NA HORA ANT. (AUT) (%)": None,
    "UMIDADE RELATIVA DO AR, HORARIA (%)": "humidity_pct",
    "VENTO, DIREÇÃO HORARIA (gr) (° (gr))": None,
    "VENTO, RAJADA MAXIMA (m/s)": None,
    "VENTO, VELOCIDADE HORARIA (m/s)": "wind_speed_ms",
}
PREAMBLE = (
    "REGIAO:;NE\nUF:;BA\nESTACAO:;SIMULATED\nCODIGO (WMO):;{code}\nLATITUDE:;-12,2\nLONGITUDE:;-38,9\n"
    "ALTITUDE:;200\nDATA DE FUNDACAO:;01/01/00\n"
)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def extracts(codes, year, through="12-31"):
    """The members of a year's ZIP. The simulated days are those of Bahia, three hours behind UTC."""
    hours = simulated_hours(f"{year - 1}-12-31", f"{year}-12-31").shift(freq="3h")
    hours = hours.loc[f"{year}-01-01" : f"{year}-{through}"]
    table = pd.DataFrame({heading: hours.get(variable) for heading, variable in COLUMNS.items()}).round(1)
    table.insert(0, "Hora UTC", hours.index.strftime("%H00 UTC"))
    table.insert(0, "Data", hours.index.strftime("%Y/%m/%d"))
    rows = table.to_csv(sep=";", decimal=",", index=False, lineterminator=";\n")
    period = f"01-01-{year}_A_{hours.index[-1]:%d-%m-%Y}"
    return {
        f"INMET_NE_BA_{code}_SIMULATED_{period}.CSV": (PREAMBLE.format(code=code) + rows).encode("latin-1")
        for code in codes
    }


class Inmet(Fake):
    def __init__(self):
        super().__init__()
        self.zips = {}  # by year; None is a year that is not published, and the others are made on demand

    def respond(self, request):
        if not request.headers.get("user-agent", "").startswith("Mozilla/5.0 "):  # as is reported
            return Response(reset=True)
        year = int(re.fullmatch(r"/(\d{4})\.zip", request.path)[1])
        if year not in self.zips and year < datetime.now(UTC).year:
            self.zips[year] = zipped(extracts(["A401", "A413"], year))
        if (data := self.zips.get(year)) is None:
            return Response(b"<html>Not Found</html>", 404)
        etag = f'"{hashlib.sha256(data).hexdigest()[:16]}"'
        headers = {"Content-Type": "application/zip", "ETag": etag, "Accept-Ranges": "bytes"}
        if "range" not in request.headers or request.headers.get("if-range", etag) != etag:
            return Response(data, 200, headers)
        start = int(re.fullmatch(r"bytes=(\d+)-", request.headers["range"])[1])
        if start >= len(data):
            return Response(b"", 416)
        return Response(
            data[start:], 206, {**headers, "Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"}
        )
