"""A fake of Kaggle's API. Its files are simulated, and are no guess at those of any real data set."""

import json

from tests.fakes.inmet import zipped
from tests.fakes.server import Fake, Response, as_json
from tests.fakes.simulation import simulated_days

SIGNATURE = "signed-5ecret"


def data_set(first, last):
    water = simulated_days(first, last)[["water_temp_c"]]
    table = water.rename(columns={"water_temp_c": "Temperatura da água (°C)"}).rename_axis("Data")
    return zipped({"simulated_river.csv": table.to_csv(), "README.txt": "These values are simulated.\n"})


class Kaggle(Fake):
    def __init__(self):
        super().__init__()
        self.name = "corcova/caturiverbahia"
        self.versions = {1: data_set("2022-01-01", "2022-12-31"), 2: data_set("2022-01-01", "2023-06-30")}
        self.tells_version = True
        self.failing_path = "/storage/"  # faults hit only the paths that hold this

    def can_fail(self, request):
        return self.failing_path in request.path

    def respond(self, request):
        if request.path.startswith("/storage/"):
            version = int(request.path.split("/")[2])
            return Response(self.versions[version], headers={"Content-Type": "application/zip"})
        method, asked = request.path.rpartition("/")[2], json.loads(request.body)
        if method == "IntrospectToken":
            return as_json({"active": True, "username": "simulated"})
        version = asked.get("datasetVersionNumber", max(self.versions))
        if f"{asked['ownerSlug']}/{asked['datasetSlug']}" != self.name or version not in self.versions:
            return as_json({"code": 403, "message": "Permission 'datasets.get' was denied"}, 403)
        if method == "DownloadDataset":
            return Response(b"", 302, {"Location": f"{self.url}/storage/{version}/archive.zip?{SIGNATURE}"})
        if method == "GetDataset" and self.tells_version:
            return as_json({"ref": self.name, "currentVersionNumber": version})
        return as_json({"code": 401, "message": "Unauthenticated"}, 401)
