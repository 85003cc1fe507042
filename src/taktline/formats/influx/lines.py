"""Respells lines of the protocol as JSON objects, all at once.

Each escape is first replaced by a control character, so that what is left of commas, spaces,
equals signs and quotes is syntax. What it stood for depends on whether it is in a name or a string.
"""

import polars as pl

from taktline.formats.json.nesting import as_lists
from taktline.model.batch import TIME

MEASUREMENT = "measurement"
TICKS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

_MASKS = {"\\\\": "\1", "\\,": "\2", "\\ ": "\3", "\\=": "\4", '\\"': "\5"}
_IN_JSON = {"\\": "\\\\", "\1": "\\\\"} | {chr(code): f"\\u{code:04x}" for code in range(6, 32)}
_IN_NAME = _IN_JSON | {"\2": ",", "\3": " ", "\4": "=", "\5": '\\\\\\"', '"': '\\"'}
_IN_STRING = _IN_JSON | {"\2": "\\\\,", "\3": "\\\\ ", "\4": "\\\\=", "\5": '\\"'}

_NAME = "[^ ,=]+"
_HEAD = f"[^ ,]+(?:,{_NAME}={_NAME})*"
_VALUE = (
    r'"[^"]*"|-?[0-9]+i|[0-9]+u|-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?'
    "|[tTfF]|true|True|TRUE|false|False|FALSE"
)
_FIELDS = f"{_NAME}=(?:{_VALUE})(?:,{_NAME}=(?:{_VALUE}))*"
_POINT = f"^{_HEAD} +{_FIELDS}(?: +-?[0-9]+)?$"
_FAULTS = {
    f"^{_HEAD}(?: |$)": "expected a measurement and tags, as in press,line=1. Escape , = and space",
    f"^{_HEAD} +{_NAME}=": "it has no fields. Expected them after a space, as in press force=1.5",
    f"^{_HEAD} +{_FIELDS}(?: |$)": 'a field is malformed. Values are like 1.5, 2i, 3u, true or "a"',
    _POINT: "expected nothing but a whole number, the time, after the fields",
}
_FIRST, _LAST = 946_684_800 * 10**9, 4_102_444_800 * 10**9  # the years 2000 and 2100


def are_points(head: bytes) -> bool:
    """Whether most of the first lines are points."""
    lines = pl.Series(head.decode("utf-8-sig", "replace").split("\n", 20)[:20]).str.strip_chars()
    lines = lines.filter((lines != "") & ~lines.str.starts_with("#"))
    return lines.str.replace_many(_MASKS).str.contains(_POINT).sum() * 2 > len(lines)


def as_json(lines: pl.Series, precision: str | None) -> pl.DataFrame:
    """For each line that is no comment its `index`, and either its `json` or its `fault`."""
    line = pl.col("line")
    given = (
        lines.str.strip_chars(" \t\r")
        .to_frame("line")
        .with_row_index()
        .filter(~line.str.starts_with("#"))
        .with_columns(line.str.replace_many(_MASKS), illegible=line.str.contains(r"[\x00-\x05]"))
    )
    sound = given["line"].str.contains(_POINT) & ~given["illegible"]
    points = _points(given.filter(sound), precision)
    if sound.all():
        return points
    faults = [pl.when(~line.str.contains(ok)).then(pl.lit(why)) for ok, why in _FAULTS.items()]
    illegible = pl.when("illegible").then(pl.lit("it is not UTF-8 text. Save or send it as such"))
    fault = "not line protocol: " + pl.coalesce(illegible, *faults)
    bad = given.filter(~sound).select("index", fault=fault)
    return pl.concat([points, bad], how="diagonal").sort("index")


def _points(lines: pl.DataFrame, precision: str | None) -> pl.DataFrame:
    head, rest, stamp = pl.col("head"), pl.col("rest"), pl.col("stamp")
    fields = rest.str.strip_chars_end("-0123456789")
    parts = lines.select("index", _halves(pl.col("line"), " ", "head", "rest")).with_columns(
        stamp=pl.when(fields.str.ends_with(" ")).then(rest.str.slice(fields.str.len_chars())),
        items=rest.str.extract_all(f'{_NAME}=(?:"[^"]*"|[^, ]+)'),
    )
    tags = ("," + pl.col("tags")).str.replace_many(
        {f",{name}=": f",{name}_=" for name in (TIME, MEASUREMENT)}
    )
    rows = parts.with_columns(
        _halves(head, ",", "name", "tags"),
        members=_members(parts),
        time=_nanoseconds(stamp.cast(pl.Int64, strict=False), precision),
    )
    json = pl.concat_str(
        pl.lit(f'{{"{TIME}":'),
        pl.col("time").cast(pl.String).fill_null("null"),
        pl.lit(f',"{MEASUREMENT}":"'),
        pl.col("name").str.replace_many(_IN_NAME | {"\4": "\\\\="}),
        tags.str.replace_many(_IN_NAME | {",": '","', "=": '":"'}).fill_null(""),
        pl.lit('",'),
        "members",
        pl.lit("}"),
    )
    untimed = "is out of range" if precision else "does not tell what it counts"
    fault = (
        pl.when(pl.col("members").is_null())
        .then(pl.lit("a number is beyond the 64 bits of its type"))
        .when(stamp.is_not_null() & pl.col("time").is_null())
        .then(pl.lit(f'the time {untimed}. Set "precision" to s, ms, us or ns'))
    )
    return rows.select("index", json=json, fault=fault)


def _members(parts: pl.DataFrame) -> pl.Series:
    """Each line's fields as members of an object; null if a number is out of range."""
    key, value, last = pl.col("key"), pl.col("value"), pl.col("last")
    items = (
        parts.select("head", "items")
        .explode("items", empty_as_null=False)
        .select("head", _halves(pl.col("items"), "=", "key", "value"))
        .with_columns(
            last=value.str.tail(1),
            digits=value.str.strip_chars_end("iu"),
            number=value.cast(pl.Float64, strict=False),
        )
    )
    digits, number = pl.col("digits"), pl.col("number")
    literal = pl.coalesce(
        pl.when(number.is_finite()).then(number).cast(pl.String),
        pl.when(last == "i").then(digits).cast(pl.Int64, strict=False).cast(pl.String),
        pl.when(last == "u").then(digits).cast(pl.UInt64, strict=False).cast(pl.String),
        pl.when(last == '"').then(value).str.replace_many(_IN_STRING),
        pl.when(value.is_in(["t", "T", "true", "True", "TRUE"])).then(pl.lit("true")),
        pl.when(value.is_in(["f", "F", "false", "False", "FALSE"])).then(pl.lit("false")),
    )
    taken = key.is_in([TIME, MEASUREMENT]) | pl.col("head").str.contains(
        "," + key + "=", literal=True
    )
    colon = pl.when(taken).then(pl.lit('_":')).otherwise(pl.lit('":'))
    members = items.select(
        pl.concat_str(pl.lit('"'), key.str.replace_many(_IN_NAME), colon, literal)
    )
    return as_lists(members.to_series(), parts["items"].list.len()).list.join(
        ",", ignore_nulls=False
    )


def _halves(text: pl.Expr, mark: str, *names: str) -> pl.Expr:
    return text.str.splitn(mark, 2).struct.rename_fields(names).struct.unnest()


def _nanoseconds(stamp: pl.Expr, precision: str | None) -> pl.Expr:
    """Null where a stamp is out of range, or of no evident precision."""
    if precision:
        most = (2**63 - 1) // TICKS[precision]
        return pl.when(stamp.is_between(-most, most)).then(stamp) * TICKS[precision]
    return pl.coalesce(
        pl.when(stamp.is_between(_FIRST // tick, _LAST // tick)).then(stamp) * tick
        for tick in TICKS.values()
    )
