"""A fit as a safetensors file. Nothing is pickled."""

import json

import numpy as np
import safetensors.numpy

from rivertemp_pipeline.models.protocol import Fit


def to_bytes(fit: Fit) -> bytes:
    arrays = {name: np.asarray(array, order="C") for name, array in fit.arrays.items()}
    return safetensors.numpy.save(arrays, {"notes": json.dumps(fit.notes, sort_keys=True)})


def from_bytes(data: bytes) -> Fit:
    # The library reads metadata only from a file. The format: the header's length in 8 bytes, then JSON.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return Fit(safetensors.numpy.load(data), json.loads(header["__metadata__"]["notes"]))
