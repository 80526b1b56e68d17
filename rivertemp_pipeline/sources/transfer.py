"""One HTTP request, within a deadline and a size limit. A failure is a TransferError with no key in it."""

import io
import json
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import httpx

from rivertemp_pipeline.readers import archives, limits
from rivertemp_pipeline.sources.service import DEADLINE_IN_TIMEOUTS, TIMED_OUT, TransferError, timeout_s

CONNECT_TIMEOUT_S = 10


def get_json(
    url: str,
    recognises: Callable[[Any], bool],
    secrets: Mapping[str, str] | None = None,
    on_headers: Callable[[Mapping[str, str]], None] | None = None,
) -> tuple[bytes, Any]:
    """The reply, byte for byte and parsed. `secrets` are headers that must go no further than this host."""
    body = io.BytesIO()
    with _request(url, {}, secrets or {}) as response:
        if on_headers is not None:
            on_headers(response.headers)
        _copy(response, body, limits.MAX_JSON_BYTES)
    try:
        document = json.loads(body.getvalue())
    except (ValueError, RecursionError):
        document = None
    if not recognises(document):
        raise TransferError("sent something other than the data asked for", "perhaps an error page")
    return body.getvalue(), document


def get_zip(url: str, part: Path, held_version: str | None) -> tuple[bytes, str | None] | None:
    """An intact ZIP and its version (ETag or Last-Modified), or None if that is still `held_version`.

    What has arrived waits in `part`, so a later attempt or build asks only for the rest.
    """
    label = part.with_suffix(".version")
    begun = label.read_text() if part.exists() and label.exists() else ""
    offset = part.stat().st_size if begun else 0
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers |= {"Range": f"bytes={offset}-", "If-Range": begun}
    try:
        with _request(url, headers, {}) as response:
            etag = response.headers.get("ETag", "")
            # If-Range takes no weak ETag (RFC 9110, 13.1.5).
            current = etag if etag.startswith('"') else response.headers.get("Last-Modified")
            if current and current == held_version:
                return None  # the body is left unread
            resumed = response.status_code == 206
            in_place = response.headers.get("Content-Range", "").startswith(f"bytes {offset}-")
            if resumed and not (in_place and current == begun):
                raise TransferError("sent a part of another file", status=416)
            with part.open("ab" if resumed else "wb") as file:
                label.write_text(current or "")
                _copy(response, file, limits.MAX_BYTES)
    except TransferError as error:
        if error.status == 416 or not (error.retry or error.status):
            part.unlink(missing_ok=True)
            error.retry = error.status == 416
        raise
    data = part.read_bytes()
    part.unlink()
    label.unlink()
    check_zip(data)
    return data, current


def check_zip(data: bytes) -> None:
    """Neither service gives a checksum, so the members' own are checked before a ZIP enters the lake."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            if len(entries) > limits.MAX_MEMBERS or sum(e.file_size for e in entries) > limits.MAX_BYTES:
                most = f"{limits.MAX_MEMBERS:,} files or {limits.MAX_BYTES / 2**20:,.0f} MiB"
                raise TransferError(f"sent a ZIP that unpacks to more than the limit of {most}", retry=False)
            intact = bool(entries) and archive.testzip() is None
    except archives.DAMAGED:
        intact = False
    if not intact:
        page = data.lstrip().startswith(b"<")
        raise TransferError("sent a web page in place of a ZIP" if page else "sent a damaged ZIP")


@cache
def _client() -> httpx.Client:
    # The customary form for a program. INMET's portal is reported to reset the connection at any other.
    return httpx.Client(headers={"User-Agent": f"Mozilla/5.0 (compatible; rivertemp/{version('rivertemp')})"})


@contextmanager
def _request(url: str, headers: Mapping[str, str], secrets: Mapping[str, str]) -> Iterator[httpx.Response]:
    timeout = httpx.Timeout(timeout_s(), connect=min(timeout_s(), CONNECT_TIMEOUT_S))
    try:
        # httpx would carry a header of our own along a redirect to another host.
        with _client().stream(
            "GET", url, headers={**headers, **secrets}, timeout=timeout, follow_redirects=not secrets
        ) as response:
            if not response.is_success:
                raise _refusal(response, secrets)
            yield response
    except httpx.TimeoutException:
        raise TransferError(TIMED_OUT) from None
    except (httpx.ConnectError, httpx.ProxyError) as error:
        raise TransferError("cannot be reached", str(error)) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TransferError("interrupted the transfer", type(error).__name__) from None


def _refusal(response: httpx.Response, secrets: Mapping[str, str]) -> TransferError:
    try:
        document = json.loads(next(response.iter_bytes(4096), b""))
        reason = str(document.get("reason") or document.get("description") or document["error"]["message"])
    except (ValueError, AttributeError, KeyError, TypeError, RecursionError):
        reason = ""
    for secret in secrets.values():
        reason = reason.replace(secret, "***")
    retry_after = response.headers.get("Retry-After")
    if response.status_code == 429 and not retry_after:
        # Open-Meteo names the limit in words ("Minutely API request limit exceeded"). It starts counting
        # again within the first minute of each hour and UTC day.
        span_s = {"Minutely": 1, "Hourly": 3600, "Daily": 86_400}.get(reason.partition(" ")[0])
        retry_after = str(span_s - int(time.time()) % span_s + 60) if span_s else None
    shown = "".join(filter(str.isprintable, reason[:200]))
    return TransferError.of_status(response.status_code, retry_after, shown)


def _copy(response: httpx.Response, file: IO[bytes], limit: int) -> None:
    stated = response.headers.get("Content-Length", "")
    if stated.isdecimal() and file.tell() + int(stated) > limit:
        raise TransferError.too_large(limit)
    deadline = time.monotonic() + DEADLINE_IN_TIMEOUTS * timeout_s()
    for block in response.iter_bytes():
        file.write(block)
        if file.tell() > limit:
            raise TransferError.too_large(limit)
        if time.monotonic() > deadline:
            raise TransferError(TIMED_OUT, "the transfer is too slow")
