"""Reading a simulated table of five million rows, against pandas.read_csv plus to_datetime.

    python benchmarks/read.py [ROWS] [SPELLING ...]

Each reading runs in a process of its own, from the file on disk to a frame with UTC times, and the quickest
of three counts. Both readers may use every core. pandas is told the separator, the decimal mark and the date
format; rivertemp works them out, and also sorts and checks the rows. Last comes `rivertemp read` as a whole
process, against a pandas script that also prints the table.
"""

import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from measuring import RIVERS, RIVERTEMP, measure, ratio

from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.reader import read_file

TARGET, RUNS = 2.0, 3
SCRIPT = """import sys, pandas
pandas.read_csv(sys.argv[1], parse_dates=[0]).to_csv(sys.stdout, index=False)"""
SPELLINGS = {  # separator, decimal mark, date format, stations
    "iso": (",", ".", "%Y-%m-%d %H:%M:%S", 1),
    "stations": (",", ".", "%Y-%m-%d %H:%M:%S", 20),
    "brazilian": (";", ",", "%d/%m/%Y %H:%M:%S", 1),
}


def write(path: Path, rows: int, spelling: str) -> None:
    separator, mark, dates, stations = SPELLINGS[spelling]
    random, each = np.random.default_rng(0), rows // stations
    times = np.datetime64("2010-01-01", "s") + np.arange(each) * np.timedelta64(1, "m")
    table = {"time": pa.concat_arrays([pc.strftime(times, dates)] * stations)}
    if stations > 1:
        names = pa.array([f"gauge-{number:02}" for number in range(stations)])
        table["station"] = names.take(np.repeat(np.arange(stations), each))
    for name, mean in (("water_temp_c", 15), ("air_temp_c", 12), ("discharge_m3s", 40)):
        values = pa.array(
            random.normal(mean, 3, each * stations).round(2), mask=random.random(each * stations) < 0.02
        )
        table[name] = pc.replace_substring(values.cast(pa.string()), ".", mark)
    body = io.BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(table), body, options)
    path.write_bytes(f"{separator.join(table)}\n".encode() + body.getvalue())


def peak_mib() -> float:
    status = Path("/proc/self/status")  # on Linux, getrusage's peak is inherited from the parent
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def read_once(reader: str, path: Path, spelling: str) -> None:
    separator, mark, dates, _ = SPELLINGS[spelling]
    options = ReadOptions(timezone="UTC")  # like the imports, paid for once a process
    before, cpu, wall = peak_mib(), time.process_time(), time.perf_counter()
    if reader == "pandas":
        frame = pd.read_csv(path, sep=separator, decimal=mark)
        frame["time"] = pd.to_datetime(frame["time"], format=dates, utc=True)
    else:
        frame = read_file(path.read_bytes(), path.name, options)
    cost = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall, "mib": peak_mib() - before}
    content = [len(frame), str(frame["time"].max()), round(frame["water_temp_c"].sum(), 2)]
    print(json.dumps(cost | {"content": content}))


def run(reader: str, path: Path, spelling: str) -> dict:
    command = [sys.executable, __file__, "--measure", reader, str(path), spelling]
    # Arrow takes its number of threads from this variable.
    every_core = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    costs = [json.loads(subprocess.check_output(command, env=every_core)) for _ in range(RUNS)]
    return min(costs, key=lambda cost: cost["wall"])


def main(rows: int, spellings: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for spelling in spellings:
            write(path, rows, spelling)
            ours, theirs = run("rivertemp", path, spelling), run("pandas", path, spelling)
            assert ours["content"] == theirs["content"], (ours, theirs)
            what = f"read {rows:,} rows, {spelling}"
            ratio(f"{what}: pandas' time over ours", theirs["wall"], ours["wall"], at_least=TARGET)
            ratio(f"{what}: the same in CPU time", theirs["cpu"], ours["cpu"])
            ratio(f"{what}: our memory over pandas'", ours["mib"], theirs["mib"], "MiB", at_most=1)
        write(path, rows // 5, "stations")
        for what, file, target in (
            ("one us9 river", RIVERS / "us9/peachtree.csv", None),  # mostly imports, for both
            (f"{rows // 5:,} rows", path, TARGET),
        ):
            printing = measure(RIVERTEMP, "read", file, "--timezone", "UTC", repeats=RUNS)
            script = measure(sys.executable, "-c", SCRIPT, file, repeats=RUNS)
            assert printing.output.count("\n") == script.output.count("\n")
            ratio(
                f"rivertemp read, {what}: pandas' time over ours",
                script.wall_s,
                printing.wall_s,
                at_least=target,
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        read_once(sys.argv[2], Path(sys.argv[3]), sys.argv[4])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 5_000_000, sys.argv[2:] or list(SPELLINGS))
