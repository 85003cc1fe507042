"""Computes the tree of an expression, checks its types, and notes the rows that fail."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import add
from typing import Any, TypeAlias

import polars as pl

from taktline.model.errors import PipelineError
from taktline.model.expressions import operators as ops
from taktline.model.expressions.operators import MOMENT, NULL, NUMBER, TEXT, TRUTH, holds, kind
from taktline.model.expressions.syntax import Node
from taktline.model.time import INSTANT

Failure: TypeAlias = tuple[pl.Series, str]
"""Which rows have no result, and why."""

_SCALARS = (NUMBER, TEXT, TRUTH, MOMENT)


@lru_cache(maxsize=4096)
def _constant(node: Node) -> pl.Series:
    """The values that stand in the text: those of a list, or else one."""
    if node.op == "interval":
        return ops.plain(ops.call(f"interval {node.args[0].source}", pl.Series([None])))
    if node.op == "time":
        return _moment(node.args[0].value)
    values = node.value if node.op == "in" else [node.value]
    types = set(map(type, values))
    if len(types) > 1 and types != {int, float}:
        raise PipelineError(f"the list in {node.source} mixes kinds of values. Use one kind.")
    if types == {int}:
        narrow = all(-(2**63) <= value < 2**63 for value in values)
        return pl.Series(values, dtype=pl.Int64 if narrow else pl.Int128)
    return pl.Series(values, dtype=pl.Float64 if float in types else None)


@lru_cache(maxsize=4096)
def _moment(text: str) -> pl.Series:
    try:
        return pl.Series([text]).str.to_datetime(time_unit="ns", time_zone="UTC").cast(INSTANT)
    except pl.exceptions.PolarsError:
        raise PipelineError(f"'{text}' is no time. Write it as '2026-03-02T08:00:00Z'.") from None


class Evaluation:
    """One pass over a tree, a whole column at a time. Only a type decides on an error."""

    def __init__(self, field: Callable[[str], pl.Series | None], rows: int) -> None:
        self.field, self.rows = field, rows
        self.failures: list[Failure] = []

    def value(self, node: Node, *kinds: str, where: pl.Series | None = None) -> pl.Series:
        """The node's values, which must be of one of `kinds`. Failures count only `where`."""
        before = len(self.failures)
        try:
            values = self.apply(node)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n\n")[0]
            raise PipelineError(f"{node.source} cannot be computed: {cause}.") from None
        if where is not None:
            self.failures[before:] = [(rows & where, why) for rows, why in self.failures[before:]]
        if kinds and kind(values) not in (*kinds, NULL):
            raise _mismatch(node, values, " or ".join(kinds[:2]))
        return values

    def apply(self, node: Node) -> pl.Series:
        op, args = node.op, node.args
        if op == "field":
            found = self.field(node.value)
            return pl.Series(dtype=pl.Null).clear(self.rows) if found is None else ops.plain(found)
        if op in ("constant", "time", "interval"):
            return _constant(node).new_from_index(0, self.rows)
        if op in ("+", "-", "*", "/", "//", "%", "mod()"):
            return self.arithmetic(node, self.value(args[0]), self.value(args[1]))
        if op in ops.COMPARISONS:
            return self.compare(op, args, [self.value(arg) for arg in args])
        if op in ops.SIGNATURES:
            return self.function(node)
        if op in ("case", "if()", "coalesce()", "ifnull()"):
            return self.choose(node)
        if op in ("and", "or"):
            left = self.value(args[0], TRUTH).cast(pl.Boolean)
            undecided = ~holds(~left if op == "and" else left)
            right = self.value(args[1], TRUTH, where=undecided).cast(pl.Boolean)
            return left & right if op == "and" else left | right
        return self.other(node)

    def other(self, node: Node) -> pl.Series:
        op, args = node.op, node.args
        if op == "not":
            return ~self.value(args[0], TRUTH).cast(pl.Boolean)
        if op in ("&", "|"):
            left, right = ops.alike([self.whole(arg, self.value(arg, NUMBER)) for arg in args])
            return left & right if op == "&" else left | right
        if op in ("log2()", "log10()"):
            return ops.logarithm(int(op[3:-2]), self.value(args[0], NUMBER))
        if op in ("abs()", "round()"):
            values = self.value(args[0], NUMBER)
            digits = _stated(args[1], int) if args[1:] else 0
            if not 0 <= digits <= 15:
                raise PipelineError(f"in {node.source}, round to between 0 and 15 digits.")
            if kind(values) == NULL:
                return values
            if op == "round()":
                return values.round(digits, mode="half_away_from_zero")
            if values.dtype == pl.Float64:
                return values.abs()
            return self.arithmetic(node, values, values.sign())
        if op in ("cast", "try_cast"):
            textual = ops.as_type(pl.Series(), node.value).dtype == pl.String
            values = self.value(args[0], *(_SCALARS if textual else (NUMBER, TEXT, TRUTH)))
            cast = ops.as_type(values, node.value)
            why = f"does not fit the type {node.value}"
            return cast if op == "try_cast" else self.checked(args[0], cast, why, values)
        given = [self.value(arg, *_SCALARS) for arg in args]
        if op in ("||", "concat()"):
            texts = [ops.as_type(values, "text") for values in given]
            return reduce(add, texts if op == "||" else [text.fill_null("") for text in texts])
        if op == "between":
            low = self.compare(">=", args[:2], given[:2])
            return low & self.compare("<=", args[::2], given[::2])
        if op == "in":
            values, listed = self.alike([args[0], node], [given[0], _constant(node)])
            return values.is_in(listed.implode())
        if op == "nullif()":
            return given[0].set(holds(self.compare("=", args, given)), None)
        names = ", ".join(f"a{index}" for index in range(len(args)))
        given = self.alike(args, given)
        return given[0] if kind(given[0]) == NULL else ops.call(f"{op[:-2]}({names})", *given)

    def checked(self, node: Node, result: pl.Series, why: str, *given: pl.Series) -> pl.Series:
        """Note the rows that have all their operands and yet no result."""
        if result.has_nulls():
            failed = reduce(lambda rows, part: rows & part.is_not_null(), given, result.is_null())
            if failed.any():
                self.failures.append((failed, f"{node.source} {why}"))
        return result

    def whole(self, node: Node, values: pl.Series) -> pl.Series:
        if values.dtype.is_integer():
            return values
        cast = values.cast(pl.Int64, strict=False)
        exact = cast.set(holds(cast.cast(pl.Float64) != values.cast(pl.Float64)), None)
        return self.checked(node, exact, "is not a whole number", values)

    def arithmetic(self, node: Node, left: pl.Series, right: pl.Series) -> pl.Series:
        sign, kinds = {"mod()": "%", "abs()": "*"}.get(node.op, node.op), (kind(left), kind(right))
        if kinds[0] == MOMENT and (sign, kinds[1]) in (("+", NUMBER), ("-", NUMBER), ("-", MOMENT)):
            moved = ops.shift(sign, left, right)
            return self.checked(node, moved, "is not between the years 1678 and 2262", left, right)
        for arg, values in zip(node.args, (left, right), strict=False):
            undecided = NULL in kinds and sign in ("+", "-") and kind(values) == MOMENT
            if kind(values) not in (NUMBER, TRUTH, NULL) and not undecided:
                raise _mismatch(arg, values, NUMBER)
        if NULL in kinds:
            return left.cast(pl.Int64).clear(self.rows).cast(pl.Null)
        left, right = (v.cast(pl.Int64) if v.dtype == pl.Boolean else v for v in (left, right))
        result = ops.calculate(sign, left, right)
        if not result.has_nulls() or result.dtype == pl.Float64:
            return result
        if sign in ("//", "%"):
            right = right.set(holds(right == 0), None)  # which gives null, and is no failure
        return self.checked(node, result, "is too large for an integer", left, right)

    def alike(self, nodes: Sequence[Node], given: Sequence[pl.Series]) -> list[pl.Series]:
        """Values of one kind in one type. Text that stands beside a time is read as a time."""
        given = list(given)
        if MOMENT in map(kind, given):
            for index, node in enumerate(nodes):
                if node.op == "constant" and isinstance(node.value, str):
                    given[index] = _moment(node.value).new_from_index(0, self.rows)
        known = [(n, kind(v)) for n, v in zip(nodes, given, strict=True) if kind(v) != NULL]
        for node, other in known[1:]:
            if other != known[0][1]:
                place = "the list" if node.op == "in" and other != TRUTH else node.source
                raise PipelineError(
                    f"{known[0][0].source} is {known[0][1]}, but {place} is {other}. "
                    "Text goes in single quotes, and cast(x as double) makes a number of it."
                )
        return ops.alike(given)

    def compare(self, sign: str, nodes: Sequence[Node], given: Sequence[pl.Series]) -> pl.Series:
        if sign == "is" and kind(given[1]) == NULL:
            return given[0].is_null()
        for node, values in zip(nodes, given, strict=True):
            if kind(values) not in (*_SCALARS, NULL):
                raise _mismatch(node, values, "a single value")
        left, right = self.alike(nodes, given)
        if kind(left) == NULL:
            return left.cast(pl.Boolean)
        result = ops.COMPARISONS[sign](left, right)
        if left.dtype == pl.Float64 and sign[0] in "<>" and sign != "<>":
            # Polars ranks NaN above every number, which would pass it as `speed > 0`.
            unknown = holds(left.is_nan() | right.is_nan())
            return result.set(unknown, None) if unknown.any() else result
        return result

    def choose(self, node: Node) -> pl.Series:
        """Take each row's first branch that applies. The others cannot fail it."""
        args, subject = node.args, None
        branches: list[tuple[Node | None, Node]] = [(None, arg) for arg in args[:-1]]
        if node.op == "case":
            subject = self.value(args[0])
            branches = list(zip(args[1:-1:2], args[2::2], strict=True))
        elif node.op == "if()":
            branches = [(args[0], args[1])]
        remaining = pl.Series([True]).new_from_index(0, self.rows)
        conditions, results = [], []
        for test, result in branches:
            if test is None:
                results.append(self.value(result, where=remaining))
                applies = results[-1].is_not_null()
            else:
                if subject is None or args[0].value is True:
                    applies = holds(self.value(test, TRUTH, where=remaining))
                else:
                    tested = self.value(test, where=remaining)
                    applies = holds(self.compare("=", [args[0], test], [subject, tested]))
                results.append(self.value(result, where=remaining & applies))
            conditions.append(applies)
            remaining = remaining & ~applies
        results.append(self.value(args[-1], where=remaining))
        nodes = [*(result for _, result in branches), args[-1]]
        return ops.first_that_holds(conditions, self.alike(nodes, results))

    def function(self, node: Node) -> pl.Series:
        parts, given = [], list[pl.Series]()
        for letter, arg in zip(ops.SIGNATURES[node.op], node.args, strict=False):
            if letter.isupper():
                stated = _stated(arg, str if letter == "T" else int)
                parts.append("'{}'".format(stated.replace("'", "''")) if letter == "T" else stated)
                continue
            expected, dtype = ops.PARAMETERS[letter]
            values = self.value(arg, expected)
            if letter == "i":
                values = self.whole(arg, values).clip(-(2**30), 2**30)
            parts.append(f"a{len(given)}")
            given.append(values.cast(dtype) if letter in "di" or kind(values) == NULL else values)
        template = f"{node.op[:-2]}({', '.join(map(str, parts))})"
        if not node.op.endswith("()"):
            template = "a0[a1]" if node.op == "[" else f"a0 {node.op} {parts[1]}"
        return ops.plain(ops.call(template, *given or [pl.Series().clear(self.rows)]))


def _stated(node: Node, expected: type) -> Any:
    if node.op != "constant" or type(node.value) is not expected:
        example = "text in single quotes" if expected is str else "a whole number"
        raise PipelineError(f"expected {example} in place of {node.source}.")
    return node.value


def _mismatch(node: Node, values: pl.Series, expected: str) -> PipelineError:
    remedy = {
        (TEXT, NUMBER): f"Write cast({node.source} as double), or join texts with ||.",
        (NUMBER, TEXT): f"Write cast({node.source} as text).",
        (NUMBER, TRUTH): f"Compare it, as in {node.source} <> 0.",
    }.get((kind(values), expected), "")
    if kind(values) == ops.LIST:
        remedy = "Compute before the window is cut, or after its statistics."
    message = f"{node.source} is {kind(values)}, where {expected} is needed. {remedy}"
    return PipelineError(message.strip())
