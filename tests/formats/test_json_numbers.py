import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taktline.formats.json.numbers import short_numbers
from taktline.formats.json.text import Text


def read(spelled, decimals):
    data = b'{"value":' + spelled.encode() + b"}"
    found = short_numbers(Text(data), np.array([9]), np.array([len(data) - 1]), decimals)
    return None if found is None else found.item()


@pytest.mark.parametrize("decimals", [False, True])
def test_it_takes_just_what_json_takes(decimals):
    for spelled in ("".join(p) for size in range(5) for p in product("09.-/:ü", repeat=size)):
        try:
            expected = json.loads(spelled)
        except ValueError:
            expected = None
        fits = decimals or isinstance(expected, int)
        assert read(spelled, decimals) == (expected if fits else None), spelled


@given(st.from_regex(r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,7})?", fullmatch=True))
def test_it_rounds_as_python_does_and_leaves_long_numbers_alone(spelled):
    assert read(spelled, True) == (float(spelled) if len(spelled.lstrip("-")) <= 8 else None)
