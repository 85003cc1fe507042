"""Spells rows as lines of the protocol."""

from collections.abc import Sequence

import polars as pl

from taktline.formats.influx.lines import MEASUREMENT, TICKS
from taktline.formats.json import spelled
from taktline.model.batch import TIME
from taktline.model.schema import as_text

_BREAKS = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}
_IN_MEASUREMENT = _BREAKS | {",": "\\,", " ": "\\ "}
_IN_NAME = _IN_MEASUREMENT | {"=": "\\="}
_IN_STRING = {"\\": "\\\\", "\n": "\\n", '"': '\\"'}
_NAME_TABLE = str.maketrans(_IN_NAME)


def lines_of(
    frame: pl.DataFrame, measurement: str | None, tags: Sequence[str], precision: str
) -> pl.Series:
    """One line for each row, without its end. Tags are sorted, as InfluxDB prefers."""
    filled = [values for values in frame if values.null_count() < len(values)]
    frame = pl.DataFrame(filled or [frame.to_series()])
    # By number, as Polars takes some names for patterns.
    columns = {name: pl.col(str(index)) for index, name in enumerate(frame.columns)}
    rows = pl.DataFrame({str(i): _simple(values.alias("")) for i, values in enumerate(frame)})
    dtypes = dict(zip(frame.columns, rows.dtypes, strict=True))
    name, stamp = pl.lit(measurement or "taktline"), pl.lit("")
    if measurement is None and MEASUREMENT in columns:
        name = _filled(columns.pop(MEASUREMENT)).fill_null(name)
    if isinstance(frame.schema.get(TIME), pl.Datetime):
        del columns[TIME]
        ticks = frame[TIME].dt.epoch("ns") // TICKS[precision]
        stamp = (" " + pl.lit(ticks).cast(pl.String)).fill_null("")
    head = [name.str.replace_many(_IN_MEASUREMENT).str.replace(r"^[#\t]", r"\$0")]
    for tag in sorted(set(tags) & columns.keys()):
        head.append(_key(tag) + _filled(columns.pop(tag)).str.replace_many(_IN_NAME))
    fields = [_key(key) + _value(column, dtypes[key]) for key, column in columns.items()]
    parts = rows.with_columns(
        head=pl.concat_str(head, separator=",", ignore_nulls=True),
        fields=pl.concat_str(fields, separator=",", ignore_nulls=True) if fields else pl.lit(""),
        stamp=stamp,
    )
    point = pl.col("head") + " " + pl.col("fields") + pl.col("stamp")
    line = pl.when(pl.col("fields") == "").then("# " + point).otherwise(point)
    return parts.select(line).to_series()


def _simple(values: pl.Series) -> pl.Series:
    """Numbers and booleans as they are, and all else as text."""
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return values
    values = spelled(values)
    if isinstance(values.dtype, pl.Datetime | pl.Duration):
        return values.dt.to_string("iso:strict")
    return as_text(values)


def _filled(column: pl.Expr) -> pl.Expr:
    text = column.cast(pl.String)
    return pl.when(text != "").then(text)


def _key(name: str) -> pl.Expr:
    return pl.lit(f"{name.translate(_NAME_TABLE) or '_'}=")


def _value(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    text = column.cast(pl.String)
    if dtype == pl.String:
        return '"' + text.str.replace_many(_IN_STRING) + '"'
    if dtype.is_float():
        return pl.when(column.is_finite()).then(text)
    if dtype in (pl.Int128, pl.UInt128):
        signed, unsigned = (column.cast(t, strict=False).cast(str) for t in (pl.Int64, pl.UInt64))
        return pl.coalesce(signed + "i", unsigned + "u", '"' + text + '"')
    if dtype.is_integer():
        return text + ("u" if dtype == pl.UInt64 else "i")
    return text
