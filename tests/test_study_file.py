from datetime import date
from pathlib import Path

import pytest

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.errors import RivertempError


def load(folder, text, encoding="utf-8"):
    (folder / "study.yaml").write_text(text, encoding=encoding)
    return load_study(folder / "study.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nstations: [x]\nepoch: 3", "unknown key 'epoch'; did you mean 'epochs'"),
        ("name: a\nstations: [{station: x, lattitude: 1}]", "station x: .*did you mean 'latitude'"),
        ("name: a\nstations: [x]\ngrid: {windows: 3}", "grid: .*did you mean 'window'"),
        ("name: a\nstations: [x]\nmodels: [LSTM]", "did you mean 'lstm'"),
        ("name: a\nstations: [x]\nmodels: [lstm, lstm]", "'lstm' is listed twice"),
        ("name: a\nstations: [x]\nmodels: [{name: ridge, model: lstm}]", "another model"),
        (
            "name: a\nstations: [x]\nmodels: [{name: r-1, model: ridge}, {name: r_1, model: ridge}]",
            "'r-1' and 'r_1' differ only in punctuation",
        ),
        ("name: a\nstations: [../x]", "cannot be used in a file name"),
        ("name: a\nstations: [Mill Bridge]", "full name goes under `name`"),
        ("name: a\nstations: [x, X]", "listed twice"),
        ("name: a\nstations: []", "stations"),
        ("name: a", "stations: Field required"),
        ("name: a\nname: b\nstations: [x]", "'name' is set twice"),
        ("name: a\nstations: [x]\ntimezone: Mars/Olympus", "unknown time zone"),
        ("name: a\nstations: [x]\ntest_start: 2020-02-30", "test_start"),
        ("name: a\nstations: [x]\ntest_start: 2020", "test_start"),
        ("name: a\nstations: [x]\ndates: [25/10/2019]", "'25/10/2019' is not a date; write it as YYYY-MM-DD"),
        ("name: a\nstations: [{station: x, group: dam}, {station: y, group: Dam}]", "y: .*use one spelling"),
        ("name: a\nstations: [x]\nrefit: each_date", "needs `dates`"),
        ("name: a\nstations: [x]\nsources: [{kind: usg}]", "did you mean 'usgs'"),
        ("name: a\nstations: nowhere.csv", "nowhere.csv cannot be read"),
        ("name: [a", "not valid YAML"),
        ("name: a\nstations:\n\t- x", "(?s)line 3.*not tabs"),
        ("name: a\nstations: [x]\nthreshold_c: 18,5", "threshold_c: '18,5' is not a number"),
        ("- a", "not a study"),
        pytest.param("a: " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(RivertempError, match=message):
        load(tmp_path, text)


def test_a_gauge_number_keeps_its_leading_zero(tmp_path):
    study = load(tmp_path, "name: a\nstations: [01426500, 14185000]")
    assert list(study.by_station) == ["01426500", "14185000"]


def test_text_that_looks_like_a_number_or_a_truth_stays_as_typed(tmp_path):
    stations = "[12.1, 12.10, {station: no, latitude: 60.50, labels: {country: NO}}]"
    study = load(tmp_path, f"name: a\nsimulated: no\nattribution: true\nstations: {stations}")
    assert list(study.by_station) == ["12.1", "12.10", "no"]
    assert (study.stations[2].latitude, study.stations[2].labels) == (60.5, {"country": "NO"})
    assert (study.simulated, study.attribution) == (False, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("title", ["Rhône", "São João, 21 °C", "长江"])
def test_accents_survive(tmp_path, encoding, title):
    assert load(tmp_path, f"name: a\r\ntitle: {title}\r\nstations: [x]", encoding).title == title


def test_an_encoding_that_yaml_does_not_allow_is_refused_and_not_guessed(tmp_path):
    with pytest.raises(RivertempError, match="save it as UTF-8"):
        load(tmp_path, "name: a\ntitle: São João\nstations: [x]", "cp1252")


@pytest.mark.parametrize(
    "table",
    [
        "station,group,latitude,test_start,usgs_site\nx,natural,-12.5,2019-10-25,01426500\ny,,,,\n",
        "\ufeffOur gauges\r\n\r\nStation;Group;Latitude;Test Start;USGS site\r\nx;natural;-12,5;25/10/2019;01426500\r\n;;;;\r\ny;;;;\r\n",  # noqa: E501
    ],
    ids=["clean", "from a spreadsheet"],
)
def test_a_station_table_names_the_files_beside_it(tmp_path, table):
    (tmp_path / "records").mkdir()
    (tmp_path / "records/stations.csv").write_text(table, encoding="utf-8")
    x, y = load(tmp_path, "name: a\nstations: records/stations.csv\ntest_start: 2018-01-01").stations
    assert (x.group, x.latitude, x.test_start, x.labels) == (
        "natural",
        -12.5,
        date(2019, 10, 25),
        {"usgs_site": "01426500"},
    )
    assert (y.group, y.test_start) == (None, date(2018, 1, 1))
    assert x.sources[0].path == tmp_path / "records/{station}.csv"


def test_a_station_table_without_rows_is_named(tmp_path):
    (tmp_path / "stations.csv").write_text("station,group\n")
    with pytest.raises(RivertempError, match=r"stations\.csv lists no station"):
        load(tmp_path, "name: a\nstations: stations.csv")


def test_a_variant_overrides_the_studys_settings(tmp_path):
    models = load(
        tmp_path, "name: a\nstations: [x]\nepochs: 7\nmodels: [lstm, {name: long, model: lstm, epochs: 9}]"
    ).models
    assert {name: model.epochs for name, model in models.items()} == {"lstm": 7, "long": 9}


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parents[1].glob("assets/*.yaml")), ids=lambda file: file.name
)
def test_a_shipped_study_resolves_to_itself(file):
    study = load_study(file)
    assert Study.model_validate(study.resolved()).resolved() == study.resolved()


def test_an_unfit_id_is_placed_in_the_station_table_and_not_in_the_study(tmp_path):
    (tmp_path / "stations.csv").write_text("station,group\nupper,a\nMill Bridge,a\n")
    with pytest.raises(RivertempError, match=r"stations\.csv, line 3: 'Mill Bridge' cannot be used"):
        load(tmp_path, "name: a\nstations: stations.csv")


@pytest.mark.parametrize(
    ("folder", "typed", "message"),
    [
        ("work", "study.yaml", r"no study file .*work/study\.yaml; did you mean assets/aller\.yaml\?"),
        ("work", "assets/alller.yaml", r"did you mean assets/aller\.yaml\?"),
        (".", "work", r"did you mean work/assets/aller\.yaml\?"),
        (".", "study.yaml", "`rivertemp init DIR` starts one"),
        ("work", "days.xlsx", r"days\.xlsx is not a study, .* did you mean assets/aller\.yaml\?"),
    ],
)
def test_a_wrong_path_leads_to_the_studies_nearby(tmp_path, monkeypatch, folder, typed, message):
    (tmp_path / "work/assets").mkdir(parents=True)
    for name in ("assets/aller.yaml", "dagster.yaml", "workspace.yaml"):
        (tmp_path / "work" / name).touch()
    (tmp_path / "work/days.xlsx").write_bytes(b"PK\x03\x04\xff")
    monkeypatch.chdir(tmp_path / folder)
    with pytest.raises(RivertempError, match=message):
        load_study(Path(typed))


def test_a_station_table_names_each_rivers_weather_station(tmp_path):
    (tmp_path / "stations.csv").write_text("station,weather\nupper,A413\nlower,\n")
    sources = "['{station}.csv', 'met/{weather}.csv', {path: '{all}.csv', station: '{weather}'}]"
    upper, lower = load(tmp_path, f"name: a\nstations: stations.csv\nsources: {sources}").stations
    assert [source.path.name for source in upper.sources] == ["{station}.csv", "A413.csv", "{all}.csv"]
    assert upper.sources[2].station == "A413"
    assert [source.path.name for source in lower.sources] == ["{station}.csv"]


@pytest.mark.parametrize(("encoding", "named"), [("utf-8", "s.csv"), ("gbk", "{path: s.csv, encoding: gbk}")])
def test_a_short_station_table_keeps_its_letters(tmp_path, encoding, named):
    (tmp_path / "s.csv").write_text("station,name\nyichang,宜昌\n", encoding)
    assert load(tmp_path, f"name: a\nstations: {named}").stations[0].name == "宜昌"
