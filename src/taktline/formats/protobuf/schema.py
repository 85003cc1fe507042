"""Parses messages by a descriptor set, and makes columns of them."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import chain, compress
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor as Kind
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from taktline.formats.json.nesting import as_lists
from taktline.formats.whole.decoder import limits
from taktline.model.errors import InputError, PipelineError, nearest
from taktline.model.format import MAX_RECORD, Decoded, Unread
from taktline.model.time import INSTANT

Column: TypeAlias = Callable[[list[Any]], pl.Series]

_PLAIN: dict[int, Any] = {
    Kind.CPPTYPE_UINT64: pl.Int128,
    Kind.CPPTYPE_DOUBLE: pl.Float64,
    Kind.CPPTYPE_FLOAT: pl.Float32,
    Kind.CPPTYPE_BOOL: pl.Boolean,
    Kind.CPPTYPE_STRING: pl.String,
}
_WELL_KNOWN = ("any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers")
_STRUCT = "google/protobuf/struct.proto"
_YEAR_ONE = -62_135_596_800
_MEMORY = 2**28
_UNFIT = 'Check the options "descriptor" and "message".'


class Messages:
    """One type of message."""

    def __init__(self, path: Path, name: str | None) -> None:
        self._type, self._extent = _find(path, name), limits()
        self._parse = message_factory.GetMessageClass(self._type).FromString
        self._widest, self.has_strays = 0, False
        try:
            self._columns = self._fields(self._type, 1)
        except InputError as error:
            raise PipelineError(f'"message": {self._type.full_name}: {error}') from None
        self.most = min(MAX_RECORD, 2 * _MEMORY // (16 + 4 * self._widest))
        """The bytes that are parsed at once. Two can make a message with room for each field."""

    def parse(self, payloads: Iterable[tuple[int, bytes]], decoded: Decoded) -> dict[int, Any]:
        """The messages by their number. Those that are not of this type become unread."""
        rows = {}
        for number, payload in payloads:
            try:
                if len(payload) > self.most:
                    limit = f"{self.most / 2**20:.3g} MiB"
                    raise ValueError(f"it has more than {limit}. Send smaller messages.")
                message = self._parse(payload)
                if UnknownFieldSet(message):
                    if not message.ListFields():
                        self._judge(message, f"it has no field of {self._type.full_name}.")
                    self._judge(message)
                rows[number] = message
            except DecodeError:
                reason = f"it is not a {self._type.full_name}. {_UNFIT}"
                decoded.unread.append(Unread(number, payload, reason))
            except ValueError as error:
                decoded.unread.append(Unread(number, payload, str(error)))
        return rows

    @property
    def cells(self) -> int:
        """About how many values a message gives, if its lists are short."""
        return _cells(self._type)

    def frame(self, messages: list[Any]) -> pl.DataFrame:
        """Raises ValueError for a value that its column cannot hold."""
        return _frame(self._columns, messages)

    def _judge(self, message: Any, otherwise: str = "") -> None:
        """The parser takes a field of the wrong type for an unknown one, and leaves a zero."""
        strays: Any = UnknownFieldSet(message)
        for stray in strays:
            if field := message.DESCRIPTOR.fields_by_number.get(stray.field_number):
                raise ValueError(f'its field "{field.name}" is not as described. {_UNFIT}')
        if otherwise:
            raise ValueError(f"{otherwise} {_UNFIT}")
        self.has_strays = True

    def _judged(self, column: Column, messages: list[Any]) -> pl.Series:
        for message in filter(UnknownFieldSet, messages):
            self._judge(message)
        return column(messages)

    def _fields(self, kind: Any, depth: int) -> dict[str, Column]:
        self._extent.add(depth, max(len(kind.fields), 1))
        columns: dict[str, Column] = {}
        for field in kind.fields:
            if field.is_repeated:
                self._extent.add(depth + 1, 0)
            column = self._values(field, depth + field.is_repeated)
            if (inner := field.message_type) and not inner.GetOptions().map_entry:
                column = partial(self._judged, column)
            cells = _cells(inner) if field.is_repeated else 0
            self._widest = max(self._widest, cells)
            columns[field.name] = partial(_field, field, column, cells)
        return columns

    def _values(self, field: Any, depth: int) -> Column:
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda values: pl.Series(
                [names.get(value) or str(value) for value in values], dtype=pl.String
            )
        if not (kind := field.message_type):
            dtype = _PLAIN.get(field.cpp_type, pl.Int64)
            return partial(_plain, pl.Binary if field.type == Kind.TYPE_BYTES else dtype)
        if kind.full_name == "google.protobuf.Timestamp":
            return _instants
        if kind.full_name == "google.protobuf.Duration":
            return lambda spans: _plain(pl.Float64, [s.seconds + s.nanos / 1e9 for s in spans])
        if kind.file.name == _STRUCT:
            return lambda values: _plain(pl.String, list(map(_json, values)))
        if kind.file.name == "google/protobuf/wrappers.proto":
            return self._fields(kind, depth)["value"]
        if not (columns := self._fields(kind, depth + 1)):
            return lambda values: _plain(pl.Boolean, [True] * len(values))
        return lambda messages: _frame(columns, messages).to_struct()


def _frame(columns: dict[str, Column], messages: list[Any]) -> pl.DataFrame:
    return pl.DataFrame({name: column(messages) for name, column in columns.items()})


def _cells(kind: Any) -> int:
    """The values in a message, with five more for each object. One for what is no message."""
    if not kind:
        return 1
    inner = () if kind.file.name == _STRUCT else kind.fields
    return 5 + sum(_cells(field.message_type) for field in inner)


def _field(field: Any, column: Column, cells: int, messages: list[Any]) -> pl.Series:
    name = field.name
    if field.is_repeated:
        values = list(map(attrgetter(name), messages))
        sizes = pl.Series(list(map(len, values)), dtype=pl.Int64)
        if sizes.sum() * cells * 40 > _MEMORY:
            raise ValueError(f'its list "{name}" unpacks to more than 256 MiB. Split it.')
        if field.message_type and field.message_type.GetOptions().map_entry:
            values = [[_Entry(key, held[key]) for key in sorted(held)] for held in values]
        return as_lists(column(list(chain.from_iterable(values))), sizes)
    if (
        not field.has_presence
        or field.has_default_value
        or field.containing_type.GetOptions().map_entry
    ):
        return column(list(map(attrgetter(name), messages)))
    sent = [message.HasField(name) for message in messages]
    given = column(list(map(attrgetter(name), compress(messages, sent))))
    if len(given) == len(messages):
        return given
    marks = pl.Series(sent, dtype=pl.Boolean)
    return given.gather((marks.cum_sum() - 1).set(~marks, None))


class _Entry(NamedTuple):
    key: Any
    value: Any


def _plain(dtype: Any, values: list[Any]) -> pl.Series:
    try:
        return pl.Series(values, dtype=dtype)
    except TypeError:
        raise ValueError("a text is not UTF-8. Declare its field as bytes.") from None


def _instants(stamps: list[Any]) -> pl.Series:
    nanos = [None if (s := t.seconds) == _YEAR_ONE else s * 10**9 + t.nanos for t in stamps]
    if any(abs(value) >= 2**63 for value in nanos if value):
        raise ValueError("a Timestamp is not between the years 1678 and 2262.")
    return pl.Series(nanos, dtype=pl.Int64).cast(INSTANT)


def _json(value: Any) -> str:
    if value.ByteSize() > 2**20:
        raise ValueError("a Struct has more than 1 MiB. Give its content a message type.")
    try:
        return json.dumps(json_format.MessageToDict(value), ensure_ascii=False, sort_keys=True)
    except json_format.Error as error:
        raise ValueError(str(error)) from None


def _find(path: Path, name: str | None) -> Any:
    """The descriptor of the named message, or of the only one."""
    pool = descriptor_pool.DescriptorPool()
    try:
        files = descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file
        given = {file.name for file in files}
        for known in (k for k in _WELL_KNOWN if f"google/protobuf/{k}.proto" not in given):
            pool.AddSerializedFile(
                import_module(f"google.protobuf.{known}_pb2").DESCRIPTOR.serialized_pb
            )
        added = [pool.AddSerializedFile(file.SerializeToString()) for file in files]
    except (OSError, DecodeError, TypeError, ValueError) as error:
        raise PipelineError(
            f'"descriptor": {path} is no usable descriptor set ({error}). Make one with '
            "protoc --include_imports --descriptor_set_out=FILE."
        ) from error
    own = [file for file in added if file.package != "google.protobuf"]
    kinds = {k.full_name: k for file in own for k in file.message_types_by_name.values()}
    with suppress(KeyError):
        return pool.FindMessageTypeByName(name or "")
    found = [kind for kind in kinds.values() if name in (None, kind.name)]
    if len(found) != 1:
        wanted = f'no one message "{name}"' if name else "not just one message"
        raise PipelineError(f'"message": {path} has {wanted}. {nearest(name or "", kinds)}')
    return found[0]
