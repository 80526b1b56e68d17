"""Tell a webhook of a failed run, or of a likely crossing of the threshold."""

import html
import http.client
import logging
import os
import urllib.error
import urllib.request
from collections.abc import Sequence

import pandas as pd
import tenacity

from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.sources.service import pause
from rivertemp_pipeline.stages.stage import Workspace

VARIABLE = "RIVERTEMP_WEBHOOK_URL"
ATTEMPTS, TIMEOUT_S, LONGEST_TEXT = 3, 10, 3000

log = logging.getLogger("rivertemp")


def alert(event: str, message: str, **details: object) -> bool:
    """Post JSON to the webhook, if any, and say whether it arrived. Its faults stop nothing."""
    address = os.environ.get(VARIABLE, "").strip()
    if not address:
        return False
    # Slack reads `text`, and would take <...> in a station's or file's name for a link or a mention.
    text = html.escape(message[:LONGEST_TEXT], quote=False)
    try:
        _post(address, to_json({"event": event, "text": text, **details}))
    except (OSError, ValueError, http.client.HTTPException) as error:
        # An error's own message may quote the address, which is a secret.
        fault = f"HTTP {error.code}" if isinstance(error, urllib.error.HTTPError) else type(error).__name__
        log.warning(f"the webhook could not be called ({fault}); check {VARIABLE}")
        return False
    return True


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(OSError),
    stop=tenacity.stop_after_attempt(ATTEMPTS),
    wait=tenacity.wait_exponential(0.25),
    sleep=pause,
    reraise=True,
)
def _post(address: str, body: bytes) -> None:
    if not address.startswith(("http://", "https://")):
        raise ValueError
    # Not httpx, which logs every address that it asks.
    request = urllib.request.Request(
        address, body, {"Content-Type": "application/json", "User-Agent": "rivertemp"}
    )
    urllib.request.urlopen(request, timeout=TIMEOUT_S).close()


def alert_crossings(workspace: Workspace, forecasts: Sequence[pd.DataFrame]) -> None:
    """One call for the stations that have become likely to exceed the threshold. A spell is told once."""
    study, note = workspace.study, f"_alerts/{workspace.study.name}.json"
    rows = pd.concat(forecasts).dropna(subset="exceedance_probability").sort_values(["station", "date"])
    likely = rows[rows["exceedance_probability"] >= study.operations.alert_probability]
    cooled = set(rows["station"]) - set(likely["station"])
    told = set(workspace.lake.pinned(note) or ()) - cooled
    crossings = [
        {"station": row["station"], "date": row["date"].date(), "probability": row["exceedance_probability"]}
        for row in likely.drop_duplicates("station").to_dict("records")
        if row["station"] not in told
    ]
    name = study.name + (" (simulated data)" if study.simulated else "")
    places = ", ".join(f"{c['station']} on {c['date']} ({c['probability']:.0%})" for c in crossings)
    message = f"{name}: the water is likely to be above {study.threshold_c:g} °C at {places}"
    if crossings and alert("threshold", message, study=study.name, crossings=crossings):
        told |= set(likely["station"])
    workspace.lake.put(note, to_json(sorted(told)))
