"""Whether the recent forecasts still do what their validation and their intervals promise."""

import pandas as pd

from rivertemp_pipeline.evaluation.intervals import covered

RECENT = pd.Timedelta(days=60)
FEWEST_ISSUE_DAYS = 20
# One week's errors go together, so two months hold few independent ones and the limits must be wide.
LEAST_COVERAGE_PCT = 70
MOST_ERROR_RATIO = 1.3
NEGLIGIBLE_C = 0.1  # under ice, persistence is all but perfect
TOO_EARLY = True, f"under {FEWEST_ISSUE_DAYS} recent forecasts have been observed, too few to judge"


def recent(scored: pd.DataFrame) -> pd.DataFrame:
    """The forecasts of the last two months that were observed; none if they are too few to judge."""
    rows: pd.DataFrame = scored[scored["date"] > scored["date"].max() - RECENT]
    return rows if rows["issued"].nunique() >= FEWEST_ISSUE_DAYS else rows.head(0)


def skill(rows: pd.DataFrame) -> tuple[bool, str]:
    """Against persistence on the same days, so that a restless season is no decay."""
    rows = rows.dropna(subset="persistence_c")
    if rows["issued"].nunique() < FEWEST_ISSUE_DAYS:
        return TOO_EARLY
    share = 1 - rows["validation_skill_pct"].fillna(0) / 100
    rmse, expected = (
        float((error**2).mean() ** 0.5)
        for error in (
            rows["predicted_c"] - rows["observed_c"],
            share * (rows["persistence_c"] - rows["observed_c"]),
        )
    )
    message = f"the recent RMSE is {rmse:.2f} °C, where the skill on validation would give {expected:.2f} °C"
    return rmse <= MOST_ERROR_RATIO * expected + NEGLIGIBLE_C, message


def coverage(rows: pd.DataFrame) -> tuple[bool, str]:
    if rows.empty:
        return TOO_EARLY
    held = 100 * float(covered(rows, "q05", "q95").mean())
    return held >= LEAST_COVERAGE_PCT, f"the 90 % intervals held {held:.0f} % of the recent observations"


CHECKS = {"skill": skill, "coverage": coverage}
