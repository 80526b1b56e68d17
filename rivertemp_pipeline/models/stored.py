"""A fit as a safetensors file. Nothing is pickled."""

import json

import numpy as np
import safetensors.numpy

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.protocol import Fit

REMEDY = "nothing is pickled, so store an estimator's numbers, such as its `coef_`"


def to_bytes(fit: Fit) -> bytes:
    if not isinstance(fit, Fit):
        raise RivertempError(f"a model's `fit` must return a Fit, not a {type(fit).__name__}")
    arrays = {name: np.asarray(array, order="C") for name, array in fit.arrays.items()}
    for name in (name for name, array in arrays.items() if array.dtype.kind not in "biuf"):
        raise RivertempError(f"the fit's array '{name}' is not of numbers; {REMEDY}")
    return safetensors.numpy.save(arrays, {"notes": json.dumps(fit.notes, sort_keys=True, default=_plain)})


def _plain(note: object) -> object:
    if isinstance(note, np.generic | np.ndarray):
        return note.tolist()
    raise RivertempError(f"the fit's notes hold a {type(note).__name__}, which is not JSON; {REMEDY}")


def from_bytes(data: bytes) -> Fit:
    # The library reads metadata only from a file. The format: the header's length in 8 bytes, then JSON.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return Fit(safetensors.numpy.load(data), json.loads(header["__metadata__"]["notes"]))
