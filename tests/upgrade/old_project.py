"""A project of simulated rivers as commit 7315fb9 left it in /tmp/rivers; see make_old_project.py.

The study `rivers` has the default models and two stations. `upper` is a file of days. The water of `lower`
comes from an inbox, which 2020.csv has left. It was built, published as v1, archived as v1.zip, forecast and
refitted on 2021-06-01. Two more days arrived, and it was forecast again on 2021-06-03, with no build.
"""

import io
import os
import tarfile
import zipfile
from pathlib import Path


def unpack(folder):
    """Write study.yaml, the records, v1.zip and data_lake into the folder, each with its time stamp."""
    with tarfile.open(Path(__file__).with_name("old_project.tar.xz")) as packed:
        files = {entry.name: (entry.pax_headers, packed.extractfile(entry).read()) for entry in packed}
    with zipfile.ZipFile(io.BytesIO(files["v1.zip"][1])) as archive:
        for name, (headers, data) in files.items():
            file = Path(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(archive.read(headers["member"]) if "member" in headers else data)
            os.utime(file, ns=(int(headers["modified_ns"]),) * 2)
    return Path(folder)
