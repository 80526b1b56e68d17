"""A number's chain as lines for a person: station by station, with a grid of fits in one line."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rivertemp_pipeline.engine.staleness import few

Entry = Mapping[str, Any]
MOST_RAW_FILES = 10  # of one station


def describe(chain: Entry) -> Iterator[str]:
    release = chain["release"]
    yield f"{chain['printed'] or 'empty'} = {chain['id']}"
    yield _line(
        "release", f"{release['study']} {release['tag']}{', on simulated data' * release['simulated']}"
    )
    yield _line("value", chain["value"])
    yield _line("formula", chain["formula"])
    yield _line("table", chain["table"])
    yield _line("row", _pairs(chain["row"]))
    if rivals := chain["compared_with"]:
        yield _line("beside", f"{few(rivals)}, which must forecast a day for it to be scored")
    if chain["corrected_for_them"]:
        yield _line("beside", "every model's test of the same question, which Holm's correction counts")

    places: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for step in ("scoring", "predictions", "fits", "windows", "cleaned", "raw"):
        for entry in chain[step]:
            for station in entry.get("stations") or [entry["station"] or ""]:
                places[station][step].append(entry)
    for station, steps in sorted(places.items()):
        figures = chain["by_station"].get(station, {})
        if station:
            yield f"\n{station}{': ' * bool(figures)}{_pairs(figures)}"
        yield from _station(steps, chain["whole_grid"], figures.get("days"))
    yield f"\nDagster runs: {few(chain['runs']) or 'none; it was built from Python'}"


def _station(steps: Mapping[str, Sequence[Entry]], whole_grid: bool, scored: int | None) -> Iterator[str]:
    for entry in steps["scoring"]:
        yield from () if entry["station"] else _file("stored", entry)
    for entry in steps["predictions"]:
        text = f"{entry['rows']} made"
        if entry["rows"]:
            text += f" for {entry['days']} observed day(s), {entry['first']} to {entry['last']}"
        if 0 < (scored or 0) < entry.get("days", 0):
            text += f"; {scored} of those days are scored"
        yield from _file("forecasts", entry, text)
    grids = defaultdict(list)
    for entry in steps["fits"]:
        grids[entry["path"].rpartition("/")[0]].append(entry)
    for folder, fits in grids.items():
        chosen = [entry for entry in fits if entry["selected"]]
        if len(chosen) < len(fits) and (whole_grid or not chosen):
            grid = {name: sorted({entry["task"][name] for entry in fits}) for name in fits[0]["task"]}
            yield _line("fits", f"{folder}/, a grid of {len(fits)}")
            yield _line("", _pairs(grid | fits[0]["settings"]))
            continue
        for entry in chosen:
            among = f"best of {len(fits)} on validation: " * (len(chosen) < len(fits))
            yield from _file(
                "fit", entry, among + _pairs(entry["task"] | entry["settings"] | entry["learnt"])
            )
    for entry in steps["windows"]:
        scaler = {name: f"{mean:.4g} ± {entry['std'][name]:.4g}" for name, mean in entry["mean"].items()}
        days = f"{entry['rows']} days, validation from {entry['validation_start']}"
        yield from _file("windows", entry, f"{days}; scaler {_pairs(scaler)}")
    for entry in steps["cleaned"]:
        yield from _file("cleaned", entry)
    for entry in steps["raw"][:MOST_RAW_FILES]:
        yield _line("raw", f"{entry['origin']}, kept at {entry['made_at']}")
        yield _line("", f"sha256 {entry['sha256']}")
    if more := steps["raw"][MOST_RAW_FILES:]:
        yield _line("", f"and {len(more):,} more raw files, which --json lists")


def _file(label: str, entry: Entry, details: str = "") -> Iterator[str]:
    yield _line(label, f"{entry['path']}  {entry['sha256'][:12]}, by code {entry['code']}")
    for text in filter(None, (details, *(f"warning: {warning}" for warning in entry.get("warnings", ())))):
        yield _line("", text)


def _line(label: str, text: object) -> str:
    return f"  {label:<10} {text}"


def _pairs(values: Entry) -> str:
    def text(value: Any) -> str:
        if isinstance(value, Mapping):
            return f"({_pairs(value)})"
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return ", ".join(f"{name} {text(value)}" for name, value in values.items() if value not in (None, {}, []))
