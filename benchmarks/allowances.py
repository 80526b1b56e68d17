"""A network of gauges within the free allowances of USGS and Open-Meteo: its first download, then a month.

    python benchmarks/allowances.py [STATIONS [DAYS]]

The services are the loopback fakes, with the real limits and simulated data, and the clock is simulated.
Every station has a grid cell of its own. To save time, the gauges have two series since April, the one model
is `ridge`, and the issued forecasts are not scored, which asks no service. It takes about 40 core-minutes.
"""

import os
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import time_machine

sys.path.insert(0, str(Path(__file__).parents[1]))

from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.sources import service
from tests.fakes.fixtures import ADDRESSES
from tests.fakes.network import Network
from tests.fakes.open_meteo import OpenMeteo
from tests.fakes.usgs import Usgs

START = datetime(2025, 12, 15, 9, tzinfo=UTC)
SOURCES = [{"kind": "usgs", "start": "2025-04-01"}, {"kind": "open_meteo", "start": "2022-10-01"}]


def main(folder: Path, stations: int = 100, days: int = 31) -> None:
    fakes = SimpleNamespace(usgs=Usgs(), open_meteo=OpenMeteo())
    for variable, (name, path) in ADDRESSES.items():
        os.environ[variable] = getattr(fakes, name, fakes.usgs).url + path
    for variable in "API_USGS_PAT", "OPEN_METEO_API_KEY":
        os.environ.pop(variable, None)
    usgs, weather = fakes.usgs, fakes.open_meteo
    usgs.hourly_limit, usgs.provisional_from = 50, "2025-10-01"
    usgs.series = {name: usgs.series[name] for name in ("mean", "flow")}
    with time_machine.travel(START, tick=False) as clock:
        service.pause, issuing.rescore = clock.shift, lambda *_: []
        network = Network(folder, fakes, clock, stations, SOURCES)
        network.build()
        print(f"The first build makes {len(network.ready)} stations ready.", *network.queues(), sep="\n")
        whole_days = 0
        while whole_days < days:
            before = weather.calls, weather.refused, len(usgs.answered_at), usgs.refused
            served = network.next_day()
            after = weather.calls, weather.refused, len(usgs.answered_at), usgs.refused
            calls, refused, requests, usgs_refused = (b - a for a, b in zip(before, after, strict=True))
            print(
                f"{datetime.now(UTC):%F}: {dict(served)}; Open-Meteo {calls:.0f} calls, {refused} refused; "
                f"USGS {requests} requests, {usgs_refused} refused; {network.builds} builds, the last at "
                f"{network.built_at:%F %R}; {time.process_time():.0f} s of CPU",
                flush=True,
            )
            # The month begins on the first day on which every station has a forecast with weather.
            whole_days += whole_days > 0 or served == {("weather", "current"): stations}
            if datetime.now(UTC) > START + timedelta(days + 20):
                sys.exit("The stations were never all served.")
        print(f"{network.differences_from_a_fresh_download()} of {stations} differ from a fresh download.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
