"""The script that `kaggle.py` runs: it takes an order as JSON, and prints only its answer as JSON.

Importing the `kaggle` package prints, closes standard input and may call out, so no other process does.
No text of an exception is passed on, since it may hold a signed address or a token.
"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any


def carry_out(order: dict[str, Any]) -> dict[str, Any]:
    from kagglesdk import kaggle_env

    # No setting takes an address. Should this private name go, the script fails before it calls anyone.
    kaggle_env._env_to_endpoint[kaggle_env.KaggleEnv.PROD] = order["address"]
    import kaggle  # signs in if it finds credentials; public data needs none

    try:
        with kaggle.api.build_kaggle_client() as client:
            version = order["version"] or _latest(kaggle.api, order["dataset"])
            if str(version) in order["held"]:
                return {"version": version}
            whole = _download(client, order["dataset"], version, Path(order["file"]), order["limit"])
            return {"version": version, "too_large": not whole}
    except Exception as error:
        if status := _status(error):
            return {"status": status, "retry_after": error.response.headers.get("Retry-After")}  # type: ignore[attr-defined]
        return {"failure": type(error).__name__}


def _status(error: Exception) -> int:
    response = getattr(error, "response", None)
    if response is None or type(error).__name__ != "HTTPError":
        return 0
    # A refusal may also come as a 200 with the code in its body.
    return int(response.json()["code"] if response.ok else response.status_code)


def _latest(api: Any, dataset: str) -> int | None:
    """None where Kaggle tells the number only to those who are signed in."""
    try:
        reply = api.dataset_status(dataset, format="json(current_version_number)")
    except Exception as error:
        if _status(error) in (401, 403):
            return None
        raise
    return json.loads(reply)["current_version_number"] or None


def _download(client: Any, dataset: str, version: int | None, path: Path, limit: int) -> bool:
    """False past the size limit. The package's own download has none, and retries by its own rules."""
    from kagglesdk.datasets.types.dataset_api_service import ApiDownloadDatasetRequest

    request = ApiDownloadDatasetRequest()
    request.owner_slug, request.dataset_slug = dataset.split("/")
    request.dataset_version_number = version
    response = client.datasets.dataset_api_client.download_dataset(request)
    if int(response.headers.get("Content-Length", 0)) > limit:
        return False
    with path.open("wb", buffering=0) as file:
        for block in response.iter_content(2**16):
            file.write(block)
            if file.tell() > limit:
                return False
    return True


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        answer = carry_out(json.loads(sys.argv[1]))
    print(json.dumps(answer))
