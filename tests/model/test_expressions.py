import operator
import re
from datetime import UTC, datetime

import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taktline.model.errors import PipelineError
from taktline.model.expressions import FUNCTIONS, Expression
from taktline.model.step import Step
from taktline.model.time import INSTANT, SECOND

FAILS = object()
TABLE = {
    "k": [-7, 0, 3, None],
    "n": [2, 5, 1, 4],
    "x": [2.5, 0.25, None, 100.5],
    "t": ["Ab-c", " it's ", "", None],
    "ok": [True, False, None, True],
    "l": [[1, 2], [], None, [3]],
}


def results(text, **columns):
    frame = pl.DataFrame(columns or TABLE)
    values, failures = Expression(text).evaluate(frame.to_dict().get, frame.height)
    failed = {row for rows, _ in failures for row in rows.arg_true()}
    return [FAILS if row in failed else value for row, value in enumerate(values.to_list())]


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect() as database:
        database.execute("set error_on_division_by_zero = false")
        columns = ", ".join(f"unnest(${name}) as {name}" for name in TABLE)
        database.execute(f"create table data as select {columns}", TABLE)
        yield lambda text: [row[0] for row in database.sql(f"select {text} from data").fetchall()]


STANDARD = """
    7 / 2; k / n; k // n; k % n; x % n; mod(k, n); k // 0; k % 0; 1 + k * 2 - -n; -k * 2; +k
    (1 + k) * 2; k - n - 1; 2000000000::bigint * n; x * 1e3 + .5; k & 6 = 0; k | 8; abs(k); abs(-x)
    k < n; k <= x; k != 0; k == 0; t > 'A'; ok = true; not ok; ok and k > 0; ok or k > 0
    not k > 0 and ok; ok or n > 4 and k > 0; k is null; k is not null; ok is true; ok is not false
    k is distinct from 0; k is not distinct from null; k in (0, -7); k not in (3, 1.5)
    t in ('', 'a'); case n when 2 then x when 5 then 1 else 0 end
    k between -7 and 0 and ok; x not between n and 50; t like 'A_-%'; t not ilike 'a%'; t ~ '^A.*$'
    case when k > 0 then 'up' when k < 0 then 'down' end
    if(ok, k, x); coalesce(k, x, 0); ifnull(t, 'none'); nullif(k, 0); greatest(k, n, x); least(k, n)
    t || '/' || k; concat(t, k, 'it''s'); cast(k as text); k::double precision; cast(k as boolean)
    cast(' 12 ' as integer); cast('TRUE' as boolean); try_cast(t as double); cast(ok as integer)
    round(x); round(x, 1); round(k); floor(x); ceil(x); ceiling(k); trunc(x); sign(k); pi(); sqrt(x)
    cbrt(x); exp(k); ln(x); log2(x); log10(x); pow(n, k); power(x, 2); sin(k); cos(k); tan(k)
    asin(1 / n); acos(1 / n); atan(k); atan2(k, n); degrees(k); radians(k); lower(t); UPPER(t)
    length(t); trim(t); ltrim(t); rtrim(t); starts_with(t, 'A'); ends_with(t, 'c'); strpos(t, '-')
    left(t, n); right(t, n); left(t, k); right(t, k); substr(t, n); substring(t, n, 2); l[1]; l[n]
    replace(t, '''', '.'); split_part(t, '-', 2); array_length(l); k -- a comment
"""
STANDARD = [text.strip() for text in re.split("[;\n]", STANDARD) if text.strip()]


@pytest.mark.parametrize("text", STANDARD)
def test_an_expression_means_what_it_does_in_duckdb(reference, text):
    expected = reference(re.sub(r"(?<![\d.])(\d*\.\d+)", r"\1::double", text) + "\n")
    close = [pytest.approx(v, rel=1e-14) if isinstance(v, float) else v for v in expected]
    assert results(text) == close


def test_any_field_may_be_absent_or_all_null():
    for text in STANDARD:
        for name in Expression(text).fields:
            typed = pl.Series(TABLE[name]).clear(4)
            assert results(text, **TABLE | {name: [None] * 4}) == results(
                text, **TABLE | {name: typed}
            ), text


def test_the_reference_page_names_every_function():
    words = re.findall(r"\w+", type(Step.build({"compute": {"a": "1"}})).__doc__)
    assert set(FUNCTIONS) <= set(words)


def test_division_is_rounded_correctly_however_many_rows_there_are():
    assert results("k / 10", k=range(100)) == [k / 10 for k in range(100)]


def test_the_logarithm_of_a_power_is_whole():
    assert results("log10(k)", k=[10**n for n in range(19)]) == list(range(19))
    assert results("log2(k)", k=[2**n for n in range(63)]) == list(range(63))


EDGES = st.sampled_from([-(2**63), -(2**32), -1, 0, 1, 2, 3037000500, 2**62, 2**63 - 1])
WHOLE = EDGES | st.integers(-(2**63), 2**63 - 1)


@given(st.lists(st.tuples(WHOLE, WHOLE), min_size=1, max_size=8))
def test_integers_are_exact_or_fail_but_never_wrap(pairs):
    a, b = zip(*pairs, strict=True)
    for text, exact in {
        "a + b": operator.add,
        "a - b": operator.sub,
        "a * b": operator.mul,
        "a // -1": lambda a, b: -a,
        "abs(a)": lambda a, b: abs(a),
        "-a": lambda a, b: -a,
    }.items():
        expected = [r if -(2**63) <= (r := exact(*pair)) < 2**63 else FAILS for pair in pairs]
        assert results(text, a=a, b=b) == expected


def test_narrow_and_unsigned_integers_do_not_wrap_either():
    assert results("a * a - 1", a=pl.Series([200, 0], dtype=pl.UInt8)) == [39_999, -1]
    large = pl.Series([2**64 - 1, 2], dtype=pl.UInt64)
    assert results("a + 1", a=large) == [2**64, 3]
    assert results("a * a", a=large) == [FAILS, 4]
    assert results("a = 18446744073709551615 or a in (-1, 7)", a=large) == [True, False]
    assert results("cast(a as integer)", a=[1e19, float("nan"), -2.7]) == [FAILS, FAILS, -2]


def test_long_ids_compare_exactly():
    ids = [2882429806056571124, 2882429806056571125]
    assert results("id = 2882429806056571124", id=ids) == [True, False]


def test_a_whole_number_gives_the_same_after_its_column_widens():
    for text in ("'M' || k", "k // 2", "k % 2", "k % 0", "k // 0", "k & 0x0F", "left('abcd', k)"):
        assert results(text, k=[-7, 3]) == results(text, k=[-7.0, 3.0]), text
    assert results("k & 1", k=[1.5, 1.0]) == [FAILS, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("case when t <> 'x' then cast(t as int) else 0 end", [1, 0, FAILS]),
        ("if(t = 'x', 0, cast(t as int))", [1, 0, FAILS]),
        ("t <> 'x' and cast(t as int) > 0", [True, False, FAILS]),
        ("t = 'x' or cast(t as int) > 0", [True, True, FAILS]),
        ("coalesce(nullif(length(t), 2), cast(t as int))", [1, 1, FAILS]),
        ("coalesce(cast(t as int), 0)", [1, FAILS, FAILS]),
        ("coalesce(try_cast(t as int), 0)", [1, 0, 0]),
    ],
)
def test_only_a_branch_that_a_row_takes_can_fail_it(text, expected):
    assert results(text, t=["1", "x", "yy"]) == expected


def test_no_position_in_a_text_or_list_fails_a_batch():
    far = [-(2**63), -5, 0, 2**63 - 1]
    for text in ("substr(t, k, k)", "substr(t, k)", "left(t, k)", "right(t, k)", "l[k]"):
        each = [results(text, t=["abc"], l=[[1]], k=[k])[0] for k in far]
        assert results(text, t=["abc"] * 4, l=[[1]] * 4, k=far) == each


EIGHT = int(datetime(2026, 3, 2, 8, tzinfo=UTC).timestamp()) * SECOND


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("end - time", 1.500000001),
        ("end - time > interval '1 second'", True),
        ("time + 1.500000001 = end", True),
        ("time - interval '2 hours'", datetime(2026, 3, 2, 6, tzinfo=UTC)),
        ("time + 1e10", FAILS),
        ("time + 1e300", FAILS),
        ("time = timestamp '2026-03-02T09:00:00+01:00'", True),
        ("time = timestamp '2026-03-02T08:00Z'", True),
        ("end = '2026-03-02 08:00:01.500000001'", True),
        ("time between date '2026-03-02' and '2026-03-03'", True),
        ("extract(hour from time) + date_part('day', time)", 10),
        ("strftime(time, '%d.%m.%Y')", "02.03.2026"),
        ("cast(end as text)", "2026-03-02T08:00:01.500000001+00:00"),
        ("absent - time", None),
    ],
)
def test_times_are_exact_and_count_in_seconds(text, expected):
    time, end = (pl.Series([EIGHT + span], dtype=INSTANT) for span in (0, 1_500_000_001))
    assert results(text, time=time, end=end) == [expected]


def test_names_may_be_paths_quoted_or_words_of_sql():
    text = 's.id + "oil temp" + s."a b" + `x"y` + "x""y" + order + größe + now + "a\'--b"'
    expected = ("s.id", "oil temp", "s.a b", 'x"y', "order", "größe", "now", "a'--b")
    assert Expression(text).fields == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("(select max(k) from read_csv('data.csv'))", "no subqueries"),
        ("k in (select 1)", "no subqueries"),
        ("read_csv('data.csv')", 'no function "read_csv"'),
        ("k - avg(k)", 'no function "avg" that works on one row alone'),
        ("abs(k) over ()", 'expected an operator at "over'),
        ("now()", 'no function "now"'),
        ("random()", 'no function "random"'),
        ("columns('^k$')", 'no function "columns"'),
        ("*", "expected a field"),
        ("s.*", "expected an operator"),
        ("sqr(k)", 'Did you mean "sqrt"'),
        ("oil temp > 1", "goes in double quotes"),
        ("t = 'open", "expected a field"),
        ("", "at the end"),
        ("(k", r'expected "\)"'),
        ("case k then 1 end", 'expected "when"'),
        ("substr(t)", "takes 2 to 3 arguments"),
        ("round(x, k)", "expected a whole number in place of k"),
        ("t like t", "expected text in single quotes"),
        ("t ~ '('", "cannot be computed"),
        ("regexp_like(t, '(')", "cannot be computed"),
        ("extract(fortnight from time)", "cannot be computed"),
        ("strftime(time, '%Q')", "cannot be computed"),
        ("time + interval '1 month'", "cannot be computed"),
        ("cast(k as integr)", 'Did you mean "integer"'),
        ("k in (1, 'a')", "mixes kinds"),
        ("time > timestamp 'noon'", "'noon' is no time"),
        ("9" * 5000, "does not fit in 64 bits"),
        ("(" * 60 + "1" + ")" * 60, "deeper than 50"),
        ("+".join("k" * 300), "more than 200 operators"),
        ("k" * 20_001, "longer than 20,000"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_shows_without_data(text, complaint):
    with pytest.raises(PipelineError, match=complaint):
        Expression(text)


def test_expressions_at_the_limits_are_computed():
    assert results("+".join("n" * 199))[0] == 398
    assert results("replace(" * 48 + "t" + ", 'A', 'a')" * 48)[0] == "ab-c"
    assert results("coalesce(" * 45 + " or ".join(["ok"] * 150) + ")" * 45)[0] is True


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("t + t", "t is text, where a number is needed. Write cast"),
        ("k = 'a'", "k is a number, but 'a' is text"),
        ("t in (1, 2)", "t is text, but the list is a number"),
        ("coalesce(k, t)", "k is a number, but t is text"),
        ("k and n", "k is a number, where true or false is needed"),
        ("upper(k)", "k is a number, where text is needed"),
        ("l * 2", "l is a list.*before the window"),
        ("l = l", "l is a list"),
    ],
)
def test_a_mismatch_of_types_is_put_in_plain_words(text, complaint):
    with pytest.raises(PipelineError, match=complaint):
        results(text)
