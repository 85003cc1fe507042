import subprocess
import sys

import pytest

from taktline.model.units import conversion, sizes


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    sizes._atoms.cache_clear()
    return tmp_path / "taktline"


def test_a_later_process_converts_without_importing_pint(cache):
    conversion("m", "mm")
    script = (
        "import sys; from taktline.model.units import conversion;"
        "print(*conversion('degF', 'degC'), 'pint' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said == "5/9 -160/9 False\n"


def test_a_damaged_cache_is_rebuilt(cache):
    conversion("m", "mm")
    [file] = cache.iterdir()
    sound = file.read_text()
    for damage in ("{", "null", '{"m": ["1/0", []]}', "{}"):
        file.write_text(damage)
        sizes._atoms.cache_clear()
        assert conversion("m", "mm").factor == 1000
        assert file.read_text() == sound


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file in place of the folder")
    assert conversion("m", "mm").factor == 1000
