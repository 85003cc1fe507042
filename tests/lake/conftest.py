import pytest
from lake.lakeside import Lakeside


@pytest.fixture
def side(tmp_path):
    return Lakeside(tmp_path)
