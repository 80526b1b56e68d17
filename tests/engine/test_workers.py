import os
from functools import partial

from rivertemp_pipeline.engine.workers import Workers


def test_workers_do_not_import_a_file_in_the_current_folder_for_a_standard_module(tmp_path, monkeypatch):
    (tmp_path / "signal.py").write_text("raise SystemExit('a hydrologist wrote this one')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    with Workers(2) as workers:
        assert list(workers.run([partial(os.getenv, "PYTHONSAFEPATH")] * 2)) == [None, None]
    assert "PYTHONSAFEPATH" not in os.environ
