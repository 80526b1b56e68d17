"""`rivertemp ui` on loopback, and the GraphQL requests that its pages send when a user clicks."""

from contextlib import contextmanager, suppress

import httpx

from tests.servers import free_port, running_ui, wait_for

ERROR = "... on Error {message}"
GRAPH = "{assetNodes {assetKey {path} isMaterializable partitionKeys repository {name location {name}}}}"
LAUNCH_BACKFILL = f"""mutation($with: LaunchBackfillParams!) {{
    launchPartitionBackfill(backfillParams: $with) {{
    ... on LaunchBackfillSuccess {{backfillId}} {ERROR}}}}}"""
BACKFILL = (
    "query($with: String!) {partitionBackfillOrError(backfillId: $with) {... on PartitionBackfill {status}}}"
)
RUNS = """query($with: RunsFilter!) {runsOrError(filter: $with) {
    ... on Runs {results {id jobName status creationTime startTime endTime}}}}"""
LAUNCHED = f"__typename ... on LaunchRunSuccess {{run {{id}}}} {ERROR}"
LAUNCH = f"mutation($with: ExecutionParams!) {{launchRun(executionParams: $with) {{{LAUNCHED}}}}}"
AGAIN = (
    f"mutation($with: ReexecutionParams!) {{launchRunReexecution(reexecutionParams: $with) {{{LAUNCHED}}}}}"
)
RELOAD = "mutation($with: String!) {reloadRepositoryLocation(repositoryLocationName: $with) {__typename}}"


class Ui:
    def __init__(self, server, log, port):
        self.server, self.log, self.assets = server, log, []
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)

    def ask(self, query, variable=None):
        reply = self.client.post("/graphql", json={"query": query, "variables": {"with": variable}}).json()
        (answer,) = (reply.get("data") or {"failed": None}).values()
        assert answer is not None and "message" not in answer, reply
        return answer

    def wait(self, condition, pause_s=0.5):
        return wait_for(condition, self.server, self.log, pause_s)

    def load_graph(self):
        with suppress(httpx.TransportError):
            self.assets = self.ask(GRAPH)
        return self.assets

    @property
    def place(self):
        repository = self.assets[0]["repository"]
        return {
            "repositoryName": repository["name"],
            "repositoryLocationName": repository["location"]["name"],
        }

    def reload(self):
        self.ask(RELOAD, self.place["repositoryLocationName"])
        self.load_graph()

    def runs(self, **where):
        return self.ask(RUNS, where)["results"]

    def materialize_all(self, stations=None):
        """The status in which an asset backfill of these stations, or of all, ends."""
        order = {
            "assetSelection": [asset["assetKey"] for asset in self.assets if asset["isMaterializable"]],
            "partitionNames": stations or max((asset["partitionKeys"] for asset in self.assets), key=len),
        }
        backfill = self.ask(LAUNCH_BACKFILL, order)["backfillId"]
        self.wait(lambda: self.ask(BACKFILL, backfill)["status"].startswith(("COMPLETED", "FAILED")))
        return self.ask(BACKFILL, backfill)["status"]

    def start(self, job, config=None, assets=None, station=None):
        selector = {
            **self.place,
            "jobName": job,
            "assetSelection": assets and [{"path": key} for key in assets],
        }
        tags = [{"key": "dagster/partition", "value": station}] if station else []
        return self.ask(
            LAUNCH, {"selector": selector, "runConfigData": config, "executionMetadata": {"tags": tags}}
        )

    def launch(self, job="__ASSET_JOB", **options):
        """The run, once it has ended."""
        return self._ended(self.start(job, **options))

    def again(self, run, strategy):
        return self._ended(self.ask(AGAIN, {"parentRunId": run["id"], "strategy": strategy}))

    def _ended(self, launched):
        return self.wait(
            lambda: [run for run in self.runs(runIds=[launched["run"]["id"]]) if run["endTime"]]
        )[0]


@contextmanager
def open_ui(study, lake, log):
    port = free_port()
    with running_ui([study], lake, log, port) as server:
        ui = Ui(server, log, port)
        ui.wait(ui.load_graph)
        yield ui
