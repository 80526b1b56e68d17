"""`rivertemp ui` on loopback, and the GraphQL requests that its pages send when a user clicks."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from measuring import RIVERTEMP

PORT = 3412
GRAPH = """{assetNodes {
    assetKey {path} partitionKeys repository {name location {name}}}}"""
LAUNCH_BACKFILL = """mutation($with: LaunchBackfillParams!) {launchPartitionBackfill(backfillParams: $with) {
    ... on LaunchBackfillSuccess {backfillId} ... on Error {message}}}"""
BACKFILL = """query($with: String!) {partitionBackfillOrError(backfillId: $with) {
    ... on PartitionBackfill {status}}}"""
RUNS = """query($with: RunsFilter!) {runsOrError(filter: $with) {
    ... on Runs {results {status creationTime startTime endTime tags {key value}}}}}"""
LAUNCH_RUN = """mutation($with: ExecutionParams!) {launchRun(executionParams: $with) {
    ... on LaunchRunSuccess {run {id}} ... on Error {message}}}"""


class Browser:
    def __init__(self, server: subprocess.Popen, log: Path) -> None:
        self.server, self.log = server, log
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{PORT}", timeout=120, trust_env=False)
        self.assets: list[dict] = []

    @property
    def stations(self) -> list[str]:
        return max((asset["partitionKeys"] for asset in self.assets), key=len)

    def ask(self, query: str, variable: object = None):
        reply = self.client.post("/graphql", json={"query": query, "variables": {"with": variable}}).json()
        (answer,) = (reply.get("data") or {"failed": None}).values()
        if answer is None or "message" in answer:
            sys.exit(f"the UI refused a request: {reply}")
        return answer

    def wait(self, done: Callable[[], object], every_s: float) -> None:
        while not done():
            if self.server.poll() is not None:
                sys.exit(f"the UI has stopped:\n{self.log.read_text()}")
            time.sleep(every_s)

    def load_graph(self) -> bool:
        with suppress(httpx.TransportError):
            self.assets = self.ask(GRAPH)
        return bool(self.assets)

    def materialize_all(self) -> tuple[float, list[dict]]:
        """The seconds until an asset backfill of all partitions shows as completed, and its runs."""
        start = time.time()
        order = {
            "assetSelection": [asset["assetKey"] for asset in self.assets],
            "partitionNames": self.stations,
            "fromFailure": False,
        }
        backfill = self.ask(LAUNCH_BACKFILL, order)["backfillId"]
        self.wait(lambda: self.ask(BACKFILL, backfill)["status"] != "REQUESTED", every_s=1)
        seconds, status = time.time() - start, self.ask(BACKFILL, backfill)["status"]
        if status != "COMPLETED_SUCCESS":
            sys.exit(f"the backfill ended as {status}:\n{self.log.read_text()[-4000:]}")
        runs = self.ask(RUNS, {"tags": [{"key": "dagster/backfill", "value": backfill}]})["results"]
        return seconds, [
            {"station": {tag["key"]: tag["value"] for tag in run["tags"]}.get("dagster/partition", "(all)")}
            | {name: run[f"{name}Time"] - start for name in ("creation", "start", "end")}
            for run in reversed(runs)
        ]

    def materialize(self, key: list[str], station: str) -> float:
        """The seconds until one asset is made at one station."""
        selection = {"jobName": "__ASSET_JOB", "assetSelection": [{"path": key}]}
        return self.launch(selection, [{"key": "dagster/partition", "value": station}])

    def launch(self, selection: dict, tags: list[dict] | None = None) -> float:
        """The seconds until a run of a job has succeeded."""
        start, place = time.perf_counter(), self.assets[0]["repository"]
        selector = {"repositoryName": place["name"], "repositoryLocationName": place["location"]["name"]}
        order = {"selector": selector | selection, "executionMetadata": {"tags": tags or []}}
        run = {"runIds": [self.ask(LAUNCH_RUN, order)["run"]["id"]]}
        self.wait(lambda: self.ask(RUNS, run)["results"][0]["endTime"], every_s=0.2)
        if self.ask(RUNS, run)["results"][0]["status"] != "SUCCESS":
            sys.exit(f"{selection} failed:\n{self.log.read_text()[-4000:]}")
        return time.perf_counter() - start


@contextmanager
def open_ui(study: Path, lake: Path) -> Iterator[tuple[Browser, float]]:
    """A browser on a new UI, and the seconds from the command to a loaded graph."""
    socket.create_server(("127.0.0.1", PORT)).close()  # fails if our requests would reach another server
    log, start = study.with_suffix(".log"), time.perf_counter()
    command = [RIVERTEMP, "ui", study, "--lake", lake, "--port", str(PORT)]
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=study.parent, stdout=file, stderr=file) as server,
    ):
        try:
            browser = Browser(server, log)
            browser.wait(browser.load_graph, every_s=0.2)
            yield browser, time.perf_counter() - start
        finally:
            server.send_signal(signal.SIGINT)
