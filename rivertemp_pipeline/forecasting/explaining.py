"""Why an issued forecast said what it said: compute it again from what was kept, and trace it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import pandas as pd

from rivertemp_pipeline.engine.code_versions import code_version
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.ordering import VALUES
from rivertemp_pipeline.forecasting.basis import Kept, load_basis
from rivertemp_pipeline.forecasting.issued_store import BASIS, DECIMALS, editions, keep, standing_records
from rivertemp_pipeline.forecasting.shares import SHARES, shares
from rivertemp_pipeline.forecasting.tables import REFUSED
from rivertemp_pipeline.forecasting.targets import ADJUSTMENT, reconciled
from rivertemp_pipeline.forecasting.week import forecast_week
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import RAW, Lake, hash_in, short_hash
from rivertemp_pipeline.lake.versions import library_versions
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.stages.workspace import Workspace

SHOWN = ["date", "lead", "mode", "predicted_c", "q05", "q95"]
RAW_FILES = ["source", "name", "origin", "path", "found"]
MOST_SHOWN = 10  # raw files of one source
LEGEND = (
    "last_reading_c is the reading that it started from, and season_c the change that usual weather "
    "and\nflow would bring. weather_c and flow_c show the effect of unusual weather and flow in the last "
    "two weeks and in the outlook."
)


@dataclass(frozen=True)
class Explanation:
    """Print it for the whole account."""

    station: str
    today: date
    edition: int
    target: str
    reproduced: bool | None  # None for a refusal, and for a forecast from before its inputs were kept
    rows: pd.DataFrame  # as issued; if it could be computed again, with the outlook and the four shares
    findings: Sequence[str]
    raw: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=RAW_FILES))

    def __str__(self) -> str:
        parts = [
            "\n".join(
                [
                    f"{self.station}, {self.target}, made on {self.today}, edition {self.edition}",
                    *self.findings,
                ]
            )
        ]
        if self.rows["predicted_c"].count():
            table = self.rows.filter([*SHOWN, *SHARES, "adjustment_c", AIR, DISCHARGE])
            parts.append(table.to_string(index=False, na_rep="-") + f"\n{LEGEND}" * (SHARES[0] in table))
        for source, files in self.raw.groupby("source", sort=False):
            lines = [
                f"  {f.name}, from {f.origin}\n    {f.found}" for f in files.tail(MOST_SHOWN).itertuples()
            ]
            more = [f"  and {len(files) - MOST_SHOWN:,} earlier files"] * (len(files) > MOST_SHOWN)
            parts.append("\n".join([f"Raw files ({source}):", *lines, *more]))
        return "\n\n".join(parts)


def explain(
    workspace: Workspace,
    station: str | None = None,
    today: date | None = None,
    edition: int | None = None,
    target: str | None = None,
) -> Explanation:
    """By default the edition that stands on the newest day, of the first target. It writes nothing."""
    study, lake = workspace.study, workspace.lake
    if station is None and len(study.stations) > 1:
        raise RivertempError(f"{study.name} has several stations; name one, such as {workspace.stations[0]}")
    station = station or workspace.stations[0]
    record, count = _issued(workspace, station, today, edition, target)
    rows = lake.table(record.path)
    first = rows.iloc[0]
    findings = [f"That day has {count} editions."] * (count > 1)
    findings += ["This one is a trial of a named model."] * bool(record.settings.get("model"))
    about = Explanation(
        station, first["today"].date(), int(first["edition"]), first["target"], None, rows, findings
    )
    if first["status"] == REFUSED:
        return replace(about, findings=[*findings, f"No forecast was given: {first['note']}."])
    origin = f", fitted to the days before {first['origin']:%Y-%m-%d}" if pd.notna(first["origin"]) else ""
    findings.append(f"Model: {first['model']} ({first['scheme']}){origin}. Status: {first['status']}.")
    findings += [f"Note: {first['note']}."] * pd.notna(first["note"])
    if not record.facts.get(BASIS):
        return _from_hashes(lake, record, replace(about, findings=findings))
    return _computed_again(
        lake, record, load_basis(workspace, record.facts[BASIS]), replace(about, findings=findings)
    )


def _issued(
    workspace: Workspace, station: str, today: date | None, edition: int | None, target: str | None
) -> tuple[Record, int]:
    """With the number of that day's editions. A station that has left the study keeps its forecasts."""
    if not (kept := editions(workspace, station)):
        workspace.study.known([station])
        raise RivertempError(f"no forecast has been issued for {station}; run `rivertemp forecast`")
    day = str(today or max(kept))
    if day not in kept:
        raise RivertempError(
            f"no forecast was issued for {station} on {day}; the first is of {min(kept)}, "
            f"and the last of {max(kept)}"
        )
    # The study's targets may have changed since, so each file says what it is of.
    firsts = {path: workspace.lake.table(path).iloc[0] for path in kept[day]}
    targets = [first["target"] for first in firsts.values()]
    if target and target not in targets:
        raise RivertempError(f"{station} on {day}: {unknown('target', target, set(targets))}")
    target = target or next((each for each in workspace.study.targets if each in targets), targets[0])
    paths = {first["edition"]: path for path, first in firsts.items() if first["target"] == target}
    if edition is not None and edition not in paths:
        raise RivertempError(f"{station} has no edition {edition} on {day}, whose last is {max(paths)}")
    stands = standing_records(workspace, list(paths.values())).get(target) if edition is None else None
    return stands or workspace.lake.require(paths[edition or max(paths)]), len(paths)


def _computed_again(lake: Lake, record: Record, kept: Kept, about: Explanation) -> Explanation:
    basis, rows = kept.basis, about.rows
    own = basis.runner.week(basis.observed, basis.issued, basis.ahead).rows
    own = own[own["date"].isin(rows["date"])].reset_index(drop=True)
    again = reconciled(own, record.facts[ADJUSTMENT]) if ADJUSTMENT in record.facts else own
    apart = (again[VALUES].round(DECIMALS) - rows[VALUES]).abs().to_numpy().max()
    rows = rows.join(shares(basis).round(DECIMALS) + 0.0, on="lead")  # adding zero turns -0.0 into 0.0
    if again is not own:
        rows["adjustment_c"] = (again["predicted_c"] - own["predicted_c"]).round(DECIMALS)
    if basis.ahead:
        rows = rows.join(basis.ahead.days.filter([AIR, DISCHARGE]).round(DECIMALS), on="date")
    verdict = "Reproduced exactly, from the days, outlook and fit that were kept with it."
    if apart != 0:
        verdict = f"NOT reproduced: it now differs by up to {apart:.3f} °C. {_what_changed(record)}"
    return replace(
        about,
        reproduced=bool(apart == 0),
        rows=rows,
        findings=[verdict, *about.findings, *_inputs(kept)],
        raw=_found(lake, kept.raw),
    )


def _inputs(kept: Kept) -> list[str]:
    days, ahead = kept.basis.observed, kept.basis.ahead
    water = days[WATER].dropna()
    last = (
        f"{len(water):,} with a reading, the last {water.iloc[-1]:g} °C on {water.index[-1]:%Y-%m-%d}"
        if len(water)
        else "none with a reading"
    )
    lines = [f"Days: {days.index[0]:%Y-%m-%d} to {days.index[-1]:%Y-%m-%d}; {last}."]
    if kept.fit:
        lines.append(
            f"Fit: {kept.fit['path']} as it was then, SHA-256 {kept.fit['sha256']}, "
            f"kept as {kept.fit['copy']}."
        )
    if ahead and ahead.air_bias_c:
        bias, error = (
            " ".join(f"{c:.1f}" for c in each.values()) for each in (ahead.air_bias_c, ahead.air_error_c)
        )
        lines.append(f"Outlook's air, by lead, °C: bias removed {bias}; error allowed for {error}.")
    if not kept.traced:
        lines.append("A source had changed since the days were made, so they may come from earlier files.")
    return lines


def _what_changed(record: Record) -> str:
    now = library_versions()
    changed = [
        f"{name} {then} is now {now.get(name)}"
        for name, then in record.libraries.items()
        if now.get(name) != then
    ]
    if record.code != code_version(keep, forecast_week).logic:
        changed.append("the code that forecasts has changed")
    if changed:
        return f"Since then, {', and '.join(changed)}. Install the versions of that day to reproduce it."
    return "Its inputs are intact, so the model's own code or weights, or the processor, must differ."


def _from_hashes(lake: Lake, record: Record, about: Explanation) -> Explanation:
    """An earlier rivertemp kept only the hashes of the days and the fit."""
    findings = [
        "It cannot be reproduced or split into contributions: it was issued before rivertemp kept each "
        "forecast's inputs.",
        *about.findings,
    ]
    if pd.notna(last := about.rows["persistence_c"].iloc[0]):
        findings.append(f"It started from {last:g} °C on {about.rows['issued'].iloc[0]:%Y-%m-%d}.")
    for path, digest in record.inputs.items():
        now = lake.record(path)
        state = "is still in the lake" if now and now.sha256 == digest else "has been replaced or freed since"
        findings.append(f"It read {path}, SHA-256 {digest}, which {state}.")
    facts = ((path, lake.require(path)) for path in record.raw)
    raw = [("the outlook", r.facts["name"], path, r.facts["origin"], r.size) for path, r in facts]
    return replace(
        about,
        findings=findings,
        raw=_found(lake, pd.DataFrame(raw, columns=["source", "name", "path", "origin", "size"])),
    )


def _found(lake: Lake, files: pd.DataFrame) -> pd.DataFrame:
    """With where each raw file's bytes are now."""
    lost = set(lake.lost(files["path"]))
    others = list(lake.files(RAW)) if lost else []

    def place(path: str, size: int) -> str:
        if path not in lost:
            shrunk = f", shrunk; `rivertemp recover {path} FILE` writes it out"
            return f"in the lake as {path}" + ("" if lake.file(path).exists() else shrunk)
        for other in (other for other in others if size and other.endswith(f"/{path.rpartition('/')[2]}")):
            if short_hash(lake.file(other).read_bytes()[:size]) == hash_in(path):
                return f"the file has grown: it is the first {size:,} bytes of {other}"
        return f"not in the lake; its SHA-256 begins with {hash_in(path)}"

    return files.assign(found=list(map(place, files["path"], map(int, files["size"]))))[RAW_FILES]
