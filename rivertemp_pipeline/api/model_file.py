"""A fitted model as one safetensors file: the weights as arrays, and all else as JSON in its header."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError

from rivertemp_pipeline.api.arguments import site_for
from rivertemp_pipeline.api.fitted import VALUES, FittedModel, FittedStation
from rivertemp_pipeline.config.plugins import CodeNotAllowed
from rivertemp_pipeline.config.study import model_block, model_of
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.disk import write_whole
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.protocol import Fit, Forecaster
from rivertemp_pipeline.models.refit import within
from rivertemp_pipeline.settings import explained

FORMAT = 1


def save(fitted: FittedModel, path: Path) -> None:
    fits = list({id(each.fit): each.fit for each in fitted.stations.values()}.values())  # a pool shares one
    arrays = {f"fits/{n}/{name}": array for n, fit in enumerate(fits) for name, array in fit.arrays.items()}
    stations = []
    for number, each in enumerate(fitted.stations.values()):
        arrays |= {f"errors/{number}/{mode}": _as_array(rows) for mode, rows in (each.errors or {}).items()}
        stations.append(
            {
                "station": each.station,
                "site": json.loads(to_json(each.site)),
                "scheme": each.scheme,
                "fit": next(n for n, fit in enumerate(fits) if fit is each.fit),
                "validation_start": f"{each.validation_start:%Y-%m-%d}",
            }
        )
    notes = {
        "rivertemp_model": FORMAT,
        "model": model_block(fitted.model),
        "target": fitted.target,
        "fits": [fit.notes for fit in fits],
        "stations": stations,
    }
    write_whole(path.expanduser(), stored.to_bytes(Fit(arrays, notes)), sync=True)


def load(
    path: str | Path, model: type[Forecaster] | None = None, *, import_code: bool = False
) -> FittedModel:
    """Read what `FittedModel.save` wrote.

    A model of your own needs its class as `model`. Or `import_code=True` imports the module that the file
    names, so use that only for a file that you trust.
    """
    try:
        whole = stored.from_bytes(Path(path).expanduser().read_bytes())
        if (found := whole.notes["rivertemp_model"]) > FORMAT:
            raise RivertempError(
                f"{path} has format {found}, and this rivertemp reads up to {FORMAT}: upgrade"
            )
        forecaster = _forecaster(whole.notes["model"], model, import_code, path)
        fits = [Fit(within(f"fits/{n}", whole.arrays), notes) for n, notes in enumerate(whole.notes["fits"])]
        stations = [
            FittedStation(
                station=each["station"],
                site=site_for(forecaster, each["site"]),
                scheme=each["scheme"],
                model=forecaster,
                fit=fits[each["fit"]],
                validation_start=pd.Timestamp(each["validation_start"]),
                errors={mode: _as_rows(a) for mode, a in within(f"errors/{n}", whole.arrays).items()} or None,
            )
            for n, each in enumerate(whole.notes["stations"])
        ]
        return FittedModel(forecaster, whole.notes["target"], {each.station: each for each in stations})
    except OSError as error:
        raise RivertempError(f"{path} cannot be read: {error.strerror}") from None
    except RivertempError:
        raise
    except (SafetensorError, ValueError, LookupError, TypeError):
        raise RivertempError(f"{path} is damaged, or is not a model that `save` wrote") from None


def _forecaster(
    block: Mapping[str, Any], given: type[Forecaster] | None, import_code: bool, path: str | Path
) -> Forecaster:
    settings = dict(block)
    kind = settings.pop("model")
    with explained(str(path)):
        if given is not None and ":" in kind:
            # Its module may have moved, as from a notebook into a package.
            if getattr(given, "__name__", None) != kind.replace(":", ".").rpartition(".")[2]:
                raise RivertempError(f"{path} holds a {kind}; give that class, not {given!r}")
            return given.model_validate(settings)
        try:
            return model_of(block, {}, {"import_code": import_code})[1]
        except CodeNotAllowed as error:
            remedy = "give its class, as in rt.load(path, TheClass), or allow that with import_code=True"
            raise RivertempError(f"{path}: {error}; {remedy}") from None


def _as_array(errors: pd.DataFrame) -> Any:
    """A row for each trial: its issue day as a number, its lead, and its errors."""
    rows = errors.reindex(columns=["issued", "lead", *VALUES])
    return rows.assign(issued=rows["issued"].to_numpy().astype("datetime64[D]").astype(int)).to_numpy(float)


def _as_rows(array: Any) -> pd.DataFrame:
    issued, lead = array[:, 0].astype(int).astype("datetime64[D]"), array[:, 1].astype(np.int64)
    dates = {"issued": issued.astype("datetime64[us]"), "date": (issued + lead).astype("datetime64[us]")}
    return pd.DataFrame(array[:, 2:], columns=VALUES).assign(**dates, lead=lead, observed_c=0.0)
