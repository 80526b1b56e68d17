from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.releases.differences import moved
from rivertemp_pipeline.releases.garbage import collect_garbage
from rivertemp_pipeline.releases.release import LakeRelease
from tests.releases.released import EAST, MEAN, RIVERS, STUDY, WEST, freeze_unaudited
from tests.studies import build, river, write_study


def test_diff_names_the_revised_file(lake, release):
    changes = moved(release, LakeRelease(lake, "test", "v2")).set_index("id")
    assert EAST not in changes.index
    for number in (WEST, MEAN):
        assert changes.loc[number, "old"] != changes.loc[number, "new"]
        assert changes.loc[number, "cause"].startswith("the raw file west.csv of west changed")


def test_diff_names_a_changed_setting_and_gc_frees_only_what_nothing_needs(original, lake, tmp_path):
    def rebuilt(rivers=None, **changes):
        return build(
            write_study(tmp_path, rivers, **STUDY | changes, stations=list(RIVERS)),
            lake.root,
            "raw" if rivers else None,
        )

    rebuilt({**RIVERS, "east": river(seed=7)})  # a raw file that no release ever names
    rebuilt(RIVERS)
    workspace = rebuilt(epochs=1, grid={**STUDY["grid"], "window": 5})
    freeze_unaudited(workspace, "v3")
    changes = moved(LakeRelease(lake, "test", "v1"), LakeRelease(lake, "test", "v3")).set_index("id")
    assert "model.epochs changed from 2 to 1" in changes.loc[EAST, "cause"]

    garbage = collect_garbage(lake, [workspace])
    freed = garbage.freed
    assert [path.rsplit("/", 1)[1] for path in garbage.kept] == ["east.csv"]
    assert not any(path.startswith("_") for path in freed)
    assert sum("window-8" in path for path in freed) == 2
    assert not any((lake.root / path).exists() for path in freed)
    draft = f"test/daily/.{'0' * 32}.part"  # as a killed writer leaves one
    (lake.root / draft).write_text("half")
    assert list(collect_garbage(lake, [workspace]).freed) == [draft]
    for tag in ("v1", "v2", "v3"):
        kept = LakeRelease(lake, "test", tag)
        assert all(kept.read(path) for path in kept.manifest.files)
    freeze_unaudited(workspace, "v4")


def test_diff_names_the_model_that_cost_another_its_days_and_not_a_mere_move(tmp_path):
    days = river()
    days.loc[440:450, "air_temp_c"] = None
    settings = STUDY | {"epochs": 1}
    for tag, window in (("v1", 3), ("v2", 9)):
        settings["grid"] = {**STUDY["grid"], "window": window}
        freeze_unaudited(
            build(write_study(tmp_path / tag, {"east": days}, **settings), tmp_path / "lake"), tag
        )
    changes = moved(*(LakeRelease(Lake(tmp_path / "lake"), "test", tag) for tag in ("v1", "v2")))
    cause = changes.set_index("id").loc[EAST.replace("lstm", "persistence"), "cause"]
    assert cause == "the setting model.grid.window changed from [3] to [9]"


def test_diff_names_each_new_version_of_a_log_in_an_inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    sources = [{"kind": "inbox", "path": "inbox", "settle_s": 0}]
    study = write_study(tmp_path, stations=["a"], sources=sources, models=[])
    for month in (1, 2, 3):
        river(10, month, f"2020-0{month}-01").to_csv(tmp_path / "inbox/log.csv", index=False)
        workspace = build(study, tmp_path / "lake")
        freeze_unaudited(workspace, f"v{month}")
    for tags in (("v1", "v2"), ("v2", "v3")):
        causes = moved(*(LakeRelease(workspace.lake, "test", tag) for tag in tags))["cause"]
        assert len(causes) and causes.str.startswith("the raw file log.csv of a changed").all()
