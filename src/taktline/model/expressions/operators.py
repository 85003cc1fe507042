"""What the operators and functions of an expression do to whole columns.

Operands have equal lengths and the types that `plain` gives. An operator that can fail for a
row gives null there.
"""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

import numpy as np
import polars as pl

from taktline.model.errors import PipelineError, nearest
from taktline.model.time import INSTANT, ISO_8601, SECOND

NUMBER, TEXT, TRUTH, MOMENT, LIST, NULL = (
    "a number",
    "text",
    "true or false",
    "a time",
    "a list",
    "null",
)
_KINDS: dict[type, str] = {
    pl.Int64: NUMBER,
    pl.Int128: NUMBER,
    pl.Float64: NUMBER,
    pl.String: TEXT,
    pl.Boolean: TRUTH,
    pl.Datetime: MOMENT,
    pl.List: LIST,
    pl.Null: NULL,
    pl.Struct: "an object",
}
_TYPES: dict[str, pl.DataType] = {
    **dict.fromkeys(("integer", "int", "bigint"), pl.Int64()),
    **dict.fromkeys(("double", "float", "real"), pl.Float64()),
    **dict.fromkeys(("text", "varchar", "string"), pl.String()),
    **dict.fromkeys(("boolean", "bool"), pl.Boolean()),
}

PARAMETERS: dict[str, tuple[str, pl.DataType]] = {
    "n": (NUMBER, pl.Int64()),
    "d": (NUMBER, pl.Float64()),
    "i": (NUMBER, pl.Int32()),
    "t": (TEXT, pl.String()),
    "m": (MOMENT, INSTANT),
    "l": (LIST, pl.List(pl.Null())),
}
"""The letters of a signature. A capital asks for a constant, and `?` lets the last be left out."""

SIGNATURES = {
    f"{name}()": signature
    for signature, names in {
        "": "pi",
        "n": "ceil ceiling floor sign trunc",
        "d": "sqrt cbrt exp ln sin cos tan asin acos atan degrees radians",
        "dd": "pow power atan2",
        "t": "lower upper length trim ltrim rtrim",
        "tt": "starts_with ends_with strpos",
        "ti": "left right",
        "tii?": "substr substring",
        "tTT": "replace",
        "tTI": "split_part",
        "tT": "regexp_like",
        "Tm": "date_part",
        "mT": "strftime",
        "l": "array_length",
    }.items()
    for name in names.split()
} | {"like": "tT", "ilike": "tT", "~": "tT", "[": "li"}
"""The row-wise, deterministic part of Polars' SQL that is used as it is."""

COMPARISONS: dict[str, Callable[[pl.Series, pl.Series], pl.Series]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "is": pl.Series.eq_missing,
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def kind(values: pl.Series) -> str:
    """What plain values are, in words."""
    return _KINDS.get(type(values.dtype)) or f"of type {values.dtype}"


def plain(values: pl.Series) -> pl.Series:
    """The values in the one type of their kind, or for numbers in one of three."""
    dtype = values.dtype
    if isinstance(dtype, pl.Datetime | pl.Date):
        return values.cast(INSTANT, strict=False)
    if type(dtype) in _KINDS:
        return values
    if dtype.is_integer():
        return values.cast(pl.Int128 if dtype == pl.UInt64 else pl.Int64)
    if dtype.is_numeric():
        return values.cast(pl.Float64)
    if isinstance(dtype, pl.Duration):
        return values.dt.total_seconds(fractional=True)
    return values.cast(pl.String) if isinstance(dtype, pl.Categorical | pl.Enum) else values


def alike(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Columns of one kind, or of nulls, in one type."""
    types = [column.dtype for column in columns]
    widest = next((t for t in (pl.Float64, pl.Int128) if t in types), None)
    common = widest or next((t for t in types if t != pl.Null), pl.Null)
    return [column.cast(common) for column in columns]


def call(template: str, *columns: pl.Series) -> pl.Series:
    """One function of Polars' SQL, in which the columns are called `a0`, `a1` and so on."""
    frame = pl.DataFrame([column.alias(f"a{index}") for index, column in enumerate(columns)])
    return frame.with_columns(_read(template))["result"]


@lru_cache(maxsize=4096)
def _read(template: str) -> pl.Expr:
    return pl.sql_expr(template).alias("result")


def calculate(sign: str, left: pl.Series, right: pl.Series) -> pl.Series:
    """Arithmetic on numbers. A whole result that does not fit its type is null."""
    if sign == "/":
        # Both are full columns: Polars divides by a constant through its inexact reciprocal.
        return left.cast(pl.Float64) / right.cast(pl.Float64)
    left, right = alike([left, right])
    dtype = left.dtype
    if dtype == pl.Float64:
        if sign in _ARITHMETIC:
            return _ARITHMETIC[sign](left, right)  # type: ignore[no-any-return]
        rest = call("a0 % a1", left, right).fill_nan(None)
        return rest if sign == "%" else ((left - rest) / right).round()
    wide = left.cast(pl.Int128), right.cast(pl.Int128)
    if sign not in _ARITHMETIC:
        rest = call("a0 % a1", *wide).cast(pl.Int128)
        return (rest if sign == "%" else (wide[0] - rest) // wide[1]).cast(dtype, strict=False)
    exact: pl.Series = _ARITHMETIC[sign](*wide)
    if dtype == pl.Int128:
        rough = calculate(sign, left.cast(pl.Float64), right)
        return exact.set(rough.abs() >= 1e38, None)
    return exact.cast(dtype, strict=False)


def logarithm(base: int, values: pl.Series) -> pl.Series:
    """To base 2 or 10, and whole for their powers, where Polars gives 2.9999999999999996."""
    with np.errstate(all="ignore"):
        result = (np.log2 if base == 2 else np.log10)(values.cast(pl.Float64).to_numpy())
    return pl.Series(result).set(values.is_null(), None)


def shift(sign: str, time: pl.Series, by: pl.Series) -> pl.Series:
    """A time plus or minus seconds, or the seconds between two times."""
    second = pl.Series([SECOND]).new_from_index(0, len(time))
    start = time.cast(pl.Int64).cast(pl.Int128)
    if kind(by) == MOMENT:
        return calculate("/", start - by.cast(pl.Int64).cast(pl.Int128), second)
    span = calculate("*", by, second).round().cast(pl.Int128, strict=False)
    return calculate(sign, start, span).cast(pl.Int64, strict=False).cast(INSTANT)


def as_type(values: pl.Series, name: str) -> pl.Series:
    """The values in the type of that SQL name, or null where they do not fit it."""
    if name not in _TYPES:
        raise PipelineError(f'there is no type "{name}". {nearest(name, _TYPES)}')
    dtype = _TYPES[name]
    if dtype == pl.String and kind(values) == MOMENT:
        return values.dt.to_string(ISO_8601)
    if dtype == pl.String and values.dtype == pl.Float64:
        return values.cast(dtype).str.strip_suffix(".0")  # as it was before its column widened
    if dtype != pl.String and kind(values) == TEXT:
        values = values.str.strip_chars()
        if dtype == pl.Boolean:
            truths = {"true": True, "1": True, "false": False, "0": False}
            return values.str.to_lowercase().replace_strict(truths, default=None).cast(dtype)
    return values.cast(dtype, strict=False)


def holds(condition: pl.Series) -> pl.Series:
    """Where a condition is true, with false in place of null."""
    condition = condition.cast(pl.Boolean)
    return condition.eq_missing(True) if condition.has_nulls() else condition


def first_that_holds(conditions: Sequence[pl.Series], results: Sequence[pl.Series]) -> pl.Series:
    """The result of each row's first true condition, or else the last result."""
    *given, otherwise = alike(results)
    pairs = reversed(list(zip(conditions, given, strict=True)))
    return reduce(lambda rest, pair: pair[1].zip_with(pair[0], rest), pairs, otherwise)
