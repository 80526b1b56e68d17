"""Tables as CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

FORMULA = r"^([=+\-@\t\r])"


def as_text(text: str) -> str:
    """With a leading apostrophe, if a spreadsheet would run it as a formula."""
    return f"'{text}" if re.match(FORMULA, text) else text


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Dates are ISO 8601. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    cells = [_cells(column) for _, column in table.items()]
    lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist() if cells else []
    return (table.head(0).to_csv(index=False, lineterminator="\n") if header else "") + "\n".join(
        [*lines, ""]
    )


def _cells(column: pd.Series) -> pa.Array:
    """Each distinct value is spelt once: pandas' own writer is several times slower on long records."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        times = pa.array(column.to_numpy("datetime64[s]")).cast(pa.string())
        return pc.binary_join_element_wise(pc.binary_replace_slice(times, 10, 11, "T"), "Z", "")
    if column.dtype.kind == "f":
        column = column + 0.0  # or a first -0.0 would lend its sign to every zero
    codes, values = (column.astype("str") if column.dtype == object else column).factorize()
    texts = pd.Series(values).astype("str")
    if pd.api.types.is_string_dtype(column.dropna()):
        texts = texts.str.replace(FORMULA, r"'\1", regex=True)
    texts = texts.where(~texts.str.contains('[,"\r\n]'), '"' + texts.str.replace('"', '""') + '"')
    return pa.array(texts.to_numpy(), pa.string()).take(pa.array(codes, mask=codes < 0))
