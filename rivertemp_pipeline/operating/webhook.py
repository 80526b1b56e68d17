"""Tell a webhook of a failed run, a station without a forecast, or a likely crossing of the threshold."""

import html
import http.client
import logging
import os
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence

import pandas as pd
import tenacity

from rivertemp_pipeline.forecasting.tables import REFUSED
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.sources.service import pause
from rivertemp_pipeline.stages.workspace import Workspace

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


def alert_round(workspace: Workspace, forecasts: Sequence[pd.DataFrame]) -> None:
    """Tell of the stations that have lost their forecast, or have become likely to exceed the threshold.

    Each spell is told once, and one that could not be told is tried again in the next round.
    """
    study, rows = workspace.study, pd.concat(forecasts).sort_values(["station", "date"])
    name = study.name + (" (simulated data)" if study.simulated else "")
    refused, issued = rows[rows["status"] == REFUSED], rows[rows["status"] != REFUSED]
    likely = issued[issued["exceedance_probability"] >= study.operations.alert_probability]

    def tell_refusals(new: pd.DataFrame) -> bool:
        reasons = dict(zip(new["station"], new["note"], strict=True))
        told = "; ".join(f"{station} ({reason})" for station, reason in reasons.items())
        return alert("refusal", f"{name}: there is no forecast for {told}", study=study.name, reasons=reasons)

    def tell_crossings(new: pd.DataFrame) -> bool:
        crossings = [
            {"station": station, "date": day.date(), "probability": chance}
            for station, day, chance in new[["station", "date", "exceedance_probability"]].to_numpy()
        ]
        places = ", ".join(f"{c['station']} on {c['date']} ({c['probability']:.0%})" for c in crossings)
        message = f"{name}: the water is likely to be above {study.threshold_c:g} °C at {places}"
        return alert("threshold", message, study=study.name, crossings=crossings)

    _tell_once(workspace, "refusal", refused, rows, tell_refusals)
    _tell_once(workspace, "threshold", likely, issued, tell_crossings)


def _tell_once(
    workspace: Workspace,
    event: str,
    found: pd.DataFrame,
    judged: pd.DataFrame,
    tell: Callable[[pd.DataFrame], bool],
) -> None:
    """A station's spell ends when it is among the rows `judged`, and not among those `found`."""
    note = f"_alerts/{workspace.study.name}/{event}.json"
    told = set(workspace.lake.pinned(note) or ()) - (set(judged["station"]) - set(found["station"]))
    new = found[~found["station"].isin(told)].drop_duplicates("station")
    if len(new) and tell(new):
        told |= set(new["station"])
    workspace.lake.put(note, to_json(sorted(told)))
