import polars as pl

from taktline.model.schema import concat

BIG = 2882429806056571124


def joined(*columns):
    return concat(pl.DataFrame({"x": values}) for values in columns).to_dict(as_series=False)


def test_integers_widen_to_decimals():
    assert joined([1], [1.5]) == {"x": [1.0, 1.5]}


def test_a_long_id_is_not_widened_and_the_decimal_is_kept_as_text():
    assert joined([BIG], [1.5, 2.0]) == {"x": [BIG, None, 2], "x_text": [None, "1.5", None]}


def test_a_long_id_among_decimals_is_kept_as_text():
    assert joined([1.5], [BIG, 2]) == {"x": [1.5, None, 2.0], "x_text": [None, str(BIG), None]}


def test_text_is_never_read_as_a_number():
    assert joined([1], ["007"]) == {"x": [1, None], "x_text": [None, "007"]}


def test_a_column_of_nulls_takes_the_first_real_type():
    assert joined([None], [True]) == {"x": [None, True]}


def test_nested_objects_and_lists_grow():
    assert joined([{"a": [1]}], [{"b": "x", "a": [0.5]}]) == {
        "x": [{"a": [1.0], "b": None}, {"a": [0.5], "b": "x"}]
    }


def test_an_object_in_place_of_a_number_is_kept_as_json():
    assert joined([1], [{"a": 1}, None])["x_text"] == [None, '{"a":1}', None]
