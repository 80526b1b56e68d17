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
from rivertemp_pipeline.study import Study

VARIABLE = "RIVERTEMP_WEBHOOK_URL"
ATTEMPTS, TIMEOUT_S, LONGEST_TEXT = 3, 10, 3000

log = logging.getLogger("rivertemp")


def alert(event: str, message: str, **details: object) -> None:
    """Post JSON if there is a webhook. Its address is a secret, and its faults stop nothing."""
    address = os.environ.get(VARIABLE, "").strip()
    if not address:
        return
    # Slack reads `text`, and would take <...> in a station's or file's name for a link or a mention.
    text = html.escape(message[:LONGEST_TEXT], quote=False)
    try:
        _post(address, to_json({"event": event, "text": text, **details}))
    except (OSError, ValueError, http.client.HTTPException) as error:
        # An error's own message may quote the address.
        fault = f"HTTP {error.code}" if isinstance(error, urllib.error.HTTPError) else type(error).__name__
        log.warning(f"the webhook could not be called ({fault}); check {VARIABLE}")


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


def alert_crossings(study: Study, forecasts: Sequence[pd.DataFrame]) -> None:
    """One call for the stations that were last seen at or below the threshold and are likely to pass it."""
    rows = pd.concat(forecasts)
    likely = rows["exceedance_probability"] >= study.operations.alert_probability
    rows = rows[likely & (rows["persistence_c"] <= study.threshold_c)]
    crossings = [
        {"station": row["station"], "date": row["date"].date(), "probability": row["exceedance_probability"]}
        for row in rows.sort_values(["station", "date"]).drop_duplicates("station").to_dict("records")
    ]
    if crossings:
        name = study.name + (" (simulated data)" if study.simulated else "")
        places = ", ".join(f"{c['station']} on {c['date']} ({c['probability']:.0%})" for c in crossings)
        message = f"{name}: the water is likely to pass {study.threshold_c:g} °C at {places}"
        alert("threshold", message, study=study.name, crossings=crossings)
