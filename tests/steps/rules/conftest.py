import polars as pl
import pytest

from taktline.model.time import INSTANT, SECOND


@pytest.fixture(autouse=True)
def own_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.fixture
def rows():
    """Makes a frame of the given columns, with a row each second unless `time` gives seconds."""

    def make(named=None, **columns):
        columns = (named or {}) | columns
        seconds = columns.pop("time", None) or range(len(next(iter(columns.values()))))
        time = pl.Series([second * SECOND for second in seconds], dtype=INSTANT)
        return pl.DataFrame({"time": time, **columns})

    return make
