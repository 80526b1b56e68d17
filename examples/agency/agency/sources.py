import hashlib
import io

import pandas as pd

import rivertemp_pipeline as rt


class Buoy(rt.Source):
    """A buoy's daily means, as lines of day|temperature."""

    path: rt.StudyPath

    def fingerprint(self, site):
        return {"sha256": hashlib.sha256(self.path.read_bytes()).hexdigest()}

    def collect(self, lake, site, held):
        kept = lake.keep(self.path.read_bytes(), self.path.name, str(self.path))
        return rt.Collected([rt.RawFile(self.path.name, kept.path, str(self.path))])

    def read(self, data, name, site):
        return pd.read_csv(io.BytesIO(data), sep="|", names=["date", "water_temp_c"], parse_dates=["date"])
