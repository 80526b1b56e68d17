"""Tables as CSV that is safe to open in a spreadsheet."""

import numpy as np
import pandas as pd


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Dates are ISO 8601. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {
        str(name): column.str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        for name, column in table.items()
        if pd.api.types.is_string_dtype(column.dropna())
    }
    # strftime takes minutes on millions of zoned times.
    times = {
        str(name): pd.Series(
            np.datetime_as_string(column.to_numpy("datetime64[s]"), timezone="UTC"), table.index
        ).where(column.notna())
        for name, column in table.select_dtypes("datetimetz").items()
    }
    return table.assign(**text, **times).to_csv(index=False, header=header, lineterminator="\n")
