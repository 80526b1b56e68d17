import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.outlook_days import outlook_days, with_eves
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.outlooks import read_outlook

AIR = "air_temp_c"


def days_of(text, zone="UTC", **options):
    return with_eves(outlook_days(read_outlook(text.encode(), "week.csv", ReadOptions(**options)), zone))


@pytest.mark.parametrize(
    "text",
    [
        "date,member,air_temp_c\n2021-07-13,1,9\n2021-07-14,1,19\n2021-07-13,2,11\n2021-07-14,2,21\n",
        "Run time;Date;Ens;Temperature (°F)\n"
        "13/07/2021 00:00;13/07/2021;a;48,2\n13/07/2021 00:00;14/07/2021;a;66,2\n"
        "13/07/2021 00:00;13/07/2021;b;51,8\n13/07/2021 00:00;14/07/2021;b;69,8\n",
        "time,temperature_2m (°C),temperature_2m_member01 (°C)\n2021-07-13,9,11\n2021-07-14,19,21\n",
        "issued,date,realization,forecast_air_temp_c\n20210712,2021-07-13,0,9\n20210712,2021-07-14,0,19\n"
        "20210712,2021-07-13,1,11\n20210712,2021-07-14,1,21\n20210712,2021-07-14,2,-9999\n",
    ],
)
def test_members_give_their_mean_and_spread(text):
    days = days_of(text)
    assert list(days[AIR]) == pytest.approx([10, 20]) and set(days["issued"]) == {pd.Timestamp("2021-07-12")}
    assert list(days["air_temp_spread_c"]) == pytest.approx([2**0.5] * 2)


def test_hours_make_local_days_though_the_step_grows_and_a_part_of_a_day_makes_none():
    hours = np.concatenate([np.arange(0, 30), np.arange(30, 72, 3)])
    time = pd.Timestamp("2021-07-13", tz="UTC") + pd.to_timedelta(hours, unit="h")
    rows = pd.DataFrame({"time": time, AIR: np.where(hours < 30, 10, 22), "Planned release (cfs)": 100})
    days = days_of(rows.to_csv(index=False), "Etc/GMT+6").set_index("date")
    assert days[AIR].dropna().round(9).to_dict() == {
        pd.Timestamp("2021-07-13"): 10,
        pd.Timestamp("2021-07-14"): 22,
    }
    assert list(days["discharge_m3s"]) == pytest.approx([2.8317] * 2, abs=1e-4)
    assert days_of(rows.to_csv(index=False))[AIR][1] == pytest.approx((6 * 10 + 18 * 22) / 24)


def test_runs_stay_apart_and_one_with_no_date_is_refused():
    text = "issued,date,air_temp_c\n2021-07-12,2021-07-13,9\n2021-07-11,2021-07-13,15\n"
    assert days_of(text).set_index("issued")[AIR].to_dict() == {
        pd.Timestamp("2021-07-11"): 15,
        pd.Timestamp("2021-07-12"): 9,
    }
    with pytest.raises(RivertempError, match="the day of issue 'soon' is not a date"):
        days_of(text + "soon,2021-07-14,9\n")
