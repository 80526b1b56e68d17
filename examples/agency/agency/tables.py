import rivertemp_pipeline as rt

HOT_DAYS = rt.Table(
    "hot_days",
    "How often the water was above the study's threshold.",
    {
        "station": rt.Column("text", "The station's id"),
        "year": rt.Column("integer", "The calendar year"),
        "days": rt.Column("integer", "Observed days whose mean was above threshold_c"),
    },
    keys=("station", "year"),
)


@rt.table(HOT_DAYS, each_station=True)
def hot_days(daily, threshold_c):
    hot = daily["water_temp_c"] > threshold_c
    return hot.groupby(daily["date"].dt.year.rename("year")).sum().reset_index(name="days")
