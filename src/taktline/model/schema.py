"""How columns grow: new fields are added, numbers widen, and no value is changed on the way."""

from collections.abc import Iterable, Mapping

import polars as pl

from taktline.model.batch import no_rows
from taktline.model.paths import members

EXACT_IN_FLOAT = 2**53


def sibling(name: str) -> str:
    """The text column for those values of a field that its type cannot hold exactly."""
    return f"{name}_text"


def kind_of(dtype: pl.DataType) -> str:
    """A type as users know it."""
    if isinstance(dtype, pl.List):
        return f"list of {kind_of(inner_type(dtype))}"
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "decimal"
    words = {"String": "text", "Struct": "object", "Null": "empty", "Datetime": "time"}
    return words.get(name := type(dtype).__name__, name.lower())


def widen(old: pl.DataType, new: pl.DataType) -> pl.DataType | None:
    """The type that holds both, if there is one. Whether integers fit a float is up to values."""
    if old == new or new == pl.Null:
        return old
    if old == pl.Null:
        return new
    if old.is_integer() and new.is_integer():
        return pl.Int128() if {old, new} & {pl.UInt64(), pl.Int128()} else pl.Int64()
    if all(dtype.is_integer() or dtype.is_float() for dtype in (old, new)):
        return pl.Float64()
    if isinstance(old, pl.List) and isinstance(new, pl.List):
        inner = widen(inner_type(old), inner_type(new))
        return None if inner is None else pl.List(inner)
    if isinstance(old, pl.Struct) and isinstance(new, pl.Struct):
        fields = members(old)
        for name, dtype in members(new).items():
            if (both := widen(fields.get(name, dtype), dtype)) is None:
                return None
            fields[name] = both
        return pl.Struct(fields)
    return None


def cast_exactly(values: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """`values` in a type that `widen` gave for them, or None if that would change one."""
    if values.dtype == dtype:
        return values
    if values.null_count() == len(values):
        return pl.Series(dtype=dtype).clear(len(values)).alias(values.name)
    wide = values.cast(dtype, strict=False)
    return wide if wide.cast(values.dtype, strict=False).equals(values) else None


def as_text(values: pl.Series) -> pl.Series:
    """Values as a sibling column holds them: bytes as Base64, lists and objects as JSON."""
    values = printable(values)
    if values.dtype == pl.Time:  # a cast would drop the fraction
        return values.dt.to_string("%H:%M:%S%.f")
    if not values.dtype.is_nested():
        return values.cast(pl.String)
    wrapped = values.alias("v").to_frame().to_struct().struct.json_encode()
    text = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
    return text.set(values.alias("").is_null(), None).alias(values.name)


def printable(values: pl.Series, zone: str | None = None) -> pl.Series:
    """Bytes as Base64, and times without a zone in `zone`, at any depth."""
    if (wanted := _printable(pl.first(), values.dtype, zone)) is None:
        return values
    return values.alias("v").to_frame().select(wanted).to_series().alias(values.name)


def _printable(values: pl.Expr, dtype: object, zone: str | None) -> pl.Expr | None:
    if dtype == pl.Binary:
        return values.bin.encode("base64")
    if zone and isinstance(dtype, pl.Datetime) and dtype.time_zone is None:
        return values.dt.replace_time_zone(zone)
    if isinstance(dtype, pl.List | pl.Array):
        inner = _printable(pl.element(), dtype.inner, zone)
        lists = values.arr.to_list() if isinstance(dtype, pl.Array) else values
        return None if inner is None else lists.list.eval(inner)
    if isinstance(dtype, pl.Struct):  # by number, as Polars takes some names for patterns
        types = {str(index): field.dtype for index, field in enumerate(dtype.fields)}
        parts = {name: _printable(pl.field(name), inner, zone) for name, inner in types.items()}
        if changed := [part.alias(name) for name, part in parts.items() if part is not None]:
            numbered = values.struct.rename_fields(list(types)).struct.with_fields(changed)
            return numbered.struct.rename_fields([field.name for field in dtype.fields])
    return None


def conform(frame: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """The frame with the schema's columns and types first, then its own further columns.

    Values that the schema's type cannot hold exactly move to the sibling column.
    """
    # The columns go unnamed, as the methods of a series take a name like `^a$` for a pattern.
    nulls = {name: pl.Series(dtype=t).clear(frame.height) for name, t in schema.items()}
    columns = nulls | {values.name: values.alias("") for values in frame}
    for name, dtype in schema.items():
        values = columns[name]
        if values.dtype == dtype:
            continue
        related = widen(dtype, values.dtype) is not None or values.null_count() == len(values)
        if related and (whole := cast_exactly(values, dtype)) is not None:
            columns[name] = whole
            continue
        kept = nulls[name]
        if related and not dtype.is_nested():
            cast = values.cast(dtype, strict=False)
            kept = cast.zip_with(cast.cast(values.dtype, strict=False).eq_missing(values), kept)
        columns[name] = kept
        _set_aside(columns, sibling(name), as_text(values).set(kept.is_not_null(), None))
    return pl.DataFrame([values.alias(name) for name, values in columns.items()])


def _set_aside(columns: dict[str, pl.Series], name: str, text: pl.Series) -> None:
    """Where a field of the sibling's name has a value already, the text goes one further."""
    earlier = as_text(columns.get(name, text.clear(len(text))))
    columns[name] = earlier.zip_with(earlier.is_not_null(), text)
    if (crowded := text.set(earlier.is_null(), None)).null_count() < len(crowded):
        _set_aside(columns, sibling(name), crowded)


def grow(held: pl.DataFrame, new: Mapping[str, pl.DataType]) -> dict[str, pl.DataType]:
    """The held rows' schema with new columns added, and widened where no held value changes."""
    schema = dict(held.schema)
    for name, dtype in new.items():
        if name not in schema:
            schema[name] = dtype
        elif schema[name] != dtype:
            both = widen(schema[name], dtype)
            if both is not None and cast_exactly(held[name], both) is not None:
                schema[name] = both
    return schema


def concat(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """All rows in order, in columns that hold each value exactly."""
    given = list(frames)
    filled = [frame for frame in given if frame.height] or given[-1:] or [no_rows()]
    run, schema = filled[:1], filled[0].schema
    for frame in filled[1:]:
        if frame.schema != schema:
            held = pl.concat(run)
            frame = conform(frame, grow(held, frame.schema))
            run, schema = [conform(held, frame.schema)], frame.schema
        run.append(frame)
    return pl.concat(run) if len(run) > 1 else run[0]


def inner_type(dtype: pl.List | pl.Array) -> pl.DataType:
    """The type of a list's items."""
    return dtype.inner if isinstance(dtype.inner, pl.DataType) else dtype.inner()
