"""Tables as CSV that is safe to open in a spreadsheet."""

import pandas as pd


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Dates are ISO 8601. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {
        name: table[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        for name in table.select_dtypes("str")
    }
    times = {
        name: table[name].dt.strftime("%Y-%m-%dT%H:%M:%SZ") for name in table.select_dtypes("datetimetz")
    }
    return table.assign(**text, **times).to_csv(index=False, header=header, lineterminator="\n")
