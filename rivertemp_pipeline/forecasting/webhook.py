"""Tell a webhook of a failed run, a station without a forecast, or a standard that is likely to be broken."""

import html
import http.client
import logging
import os
import urllib.error
import urllib.request
from collections.abc import Callable, Collection, Sequence

import pandas as pd
import tenacity

from rivertemp_pipeline.evaluation.chances import at_risk, warning
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.tables import CHANCES, REFUSED
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.sources.service import pause
from rivertemp_pipeline.stages.workspace import Workspace

VARIABLE = "RIVERTEMP_WEBHOOK_URL"
ATTEMPTS, TIMEOUT_S, LONGEST_TEXT = 3, 10, 3000
CROSSING = ("station", "standard", "statistic", "limit_c", "probability", "week_probability")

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


def alert_round(workspace: Workspace, issues: Sequence[Issue]) -> None:
    """Tell of the stations that have lost their forecast, or have become likely to break a standard.

    One alert is sent when that starts, and none while it lasts. One that fails is sent in the next round.
    """
    study = workspace.study
    name = study.name + (" (simulated data)" if study.simulated else "")
    refusals = {issue.station: issue.rows["note"].iloc[0] for issue in issues if issue.status == REFUSED}
    chances = pd.concat([CHANCES.empty(), *(issue.chances for issue in issues)], ignore_index=True)
    risks = {
        _spell(row["station"], row["standard"]): row
        for row in at_risk(chances, study.operations.alert_probability).to_dict("records")
    }
    judged = [
        _spell(issue.station, standard.name)
        for issue in issues
        for standard in study.standards_at(issue.station)
        if standard.variable in set(issue.rows["target"][issue.rows["status"] != REFUSED])
    ]

    def tell_refusals(stations: Sequence[str]) -> bool:
        reasons = {station: refusals[station] for station in stations}
        told = "; ".join(f"{station} ({reason})" for station, reason in reasons.items())
        return alert("refusal", f"{name}: there is no forecast for {told}", study=study.name, reasons=reasons)

    def tell_crossings(spells: Sequence[str]) -> bool:
        new = [risks[spell] for spell in spells]
        crossings = [{key: row[key] for key in CROSSING} | {"date": row["date"].date()} for row in new]
        told = "; ".join(f"{row['station']}: {warning(row)}" for row in new)
        return alert("threshold", f"{name}: {told}", study=study.name, crossings=crossings)

    _tell_once(workspace, "refusal", refusals, [issue.station for issue in issues], tell_refusals)
    _tell_once(workspace, "threshold", risks, judged, tell_crossings)


def _spell(station: str, standard: str) -> str:
    return station if standard == "threshold" else f"{station}/{standard}"


def _tell_once(
    workspace: Workspace,
    event: str,
    found: Collection[str],
    judged: Collection[str],
    tell: Callable[[Sequence[str]], bool],
) -> None:
    """A spell ends when it is among those `judged`, and not among those `found`."""
    note = f"_alerts/{workspace.study.name}/{event}.json"
    told = set(workspace.lake.pinned(note) or ()) - (set(judged) - set(found))
    new = sorted(set(found) - told)
    if new and tell(new):
        told |= set(new)
    workspace.lake.put(note, to_json(sorted(told)))
