"""Reads a SQL expression into a tree. What this grammar lacks cannot be said, such as a subquery.

Polars' own reader is used for single function calls only. Given a whole expression, it lets
integers wrap, takes `1 and 2` for bits, and drops the offset of a timestamp.
"""

import re
from dataclasses import dataclass
from typing import Any, NoReturn

from taktline.model.errors import PipelineError

MAX_LENGTH = 20_000
MAX_NESTING = 50
MAX_CHAIN = 200

_TOKEN = re.compile(
    r"""(?P<space>\s+|--[^\n]*)
    |(?P<number>0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<text>'(?:[^']|'')*')
    |(?P<name>(?:"(?:[^"]|"")+"|`[^`]+`|\w+)(?:\.(?:"(?:[^"]|"")+"|`[^`]+`|\w+))*)
    |(?P<sign><>|<=|>=|!=|==|\|\||//|::|.)""",
    re.VERBOSE,
)
_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|(\w+)')
_LEVELS = (
    "or",
    "and",
    "= == <> != < <= > >= ~ is in not like ilike between",
    "||",
    "|",
    "&",
    "+ -",
    "* / // %",
    ":: [",
)
_BINDS = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_CONSTANTS = {"null": None, "true": True, "false": False}


@dataclass(frozen=True, eq=False)
class Node:
    """An operator, function, `field` or `constant`, with the text that it was read from."""

    op: str
    args: tuple["Node", ...]
    value: Any
    source: str
    depth: int


def parse(text: str) -> Node:
    """The tree of an expression. Raises PipelineError, which quotes the place."""
    if len(text) > MAX_LENGTH:
        raise PipelineError(f"the expression is longer than {MAX_LENGTH:,} characters. Split it.")
    parser = _Parser(text)
    tree = parser.expression()
    if parser.ahead:
        parser.fail("an operator", "A name with spaces or signs goes in double quotes.")
    return tree


class _Parser:
    """Precedence climbing. A word is a keyword only where no field could stand, so `end` works."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.nesting = text, 0, 0
        self.tokens = [token for token in _TOKEN.finditer(text) if token.lastgroup != "space"]

    @property
    def ahead(self) -> str:
        return self.tokens[self.at][0].lower() if self.at < len(self.tokens) else ""

    @property
    def kind(self) -> str | None:
        return self.tokens[self.at].lastgroup if self.ahead else None

    def fail(self, expected: str, hint: str = "") -> NoReturn:
        place = "the end"
        if self.ahead:
            place = f'"{self.text[self.tokens[self.at].start() :][:30]}"'
        raise PipelineError(f"expected {expected} at {place}. {hint}".strip())

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1][0]

    def accept(self, word: str) -> bool:
        return self.ahead == word and bool(self.take())

    def expect(self, word: str) -> None:
        if not self.accept(word):
            self.fail(f'"{word}"')

    def word(self, expected: str) -> str:
        return self.take().lower() if self.kind == "name" else self.fail(expected)

    def node(self, start: int, op: str, *args: Node, value: object = None) -> Node:
        depth = 1 + max((arg.depth for arg in args), default=0)
        if depth > MAX_CHAIN:
            raise PipelineError(f"the expression chains more than {MAX_CHAIN} operators. Split it.")
        source = self.text[self.tokens[start].start() : self.tokens[self.at - 1].end()]
        return Node(op, args, value, source, depth)

    def expression(self, above: int = 0) -> Node:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise PipelineError(f"the expression nests deeper than {MAX_NESTING} levels. Split it.")
        start, left = self.at, self.operand()
        while _BINDS.get(self.ahead, 0) > above:
            left = self.operator(start, left)
        self.nesting -= 1
        return left

    def operator(self, start: int, left: Node) -> Node:
        sign = self.take().lower()
        level, sign = _BINDS[sign], {"==": "=", "!=": "<>"}.get(sign, sign)
        if sign == "not":
            if self.ahead not in ("in", "like", "ilike", "between"):
                self.fail('"in", "like" or "between"')
            return self.node(start, "not", self.operator(start, left))
        if sign == "is":
            negated = self.accept("not")
            if self.accept("distinct"):
                self.expect("from")
                negated = not negated
            elif self.ahead not in _CONSTANTS:
                self.fail('"null", "true", "false" or "distinct from"')
            same = self.node(start, "is", left, self.expression(level))
            return self.node(start, "not", same) if negated else same
        if sign == "in":
            self.expect("(")
            items = self.arguments()
            if not items or any(item.op != "constant" or item.value is None for item in items):
                raise PipelineError('"in" takes a list of numbers or texts, such as (1, 2).')
            return self.node(start, "in", left, value=tuple(item.value for item in items))
        if sign == "::":
            return self.node(start, "cast", left, value=self.type_name())
        right = [self.expression(0 if sign == "[" else level)]
        if sign == "[":
            self.expect("]")
        elif sign == "between":
            self.expect("and")
            right.append(self.expression(level))
        return self.node(start, sign, left, *right)

    def operand(self) -> Node:
        start, word, kind = self.at, self.ahead, self.kind
        if kind not in ("number", "text", "name") and word not in ("(", "-", "+"):
            self.fail("a field, a number or 'text'")
        written = self.take()
        if kind == "number":
            return self.node(start, "constant", value=_number(word))
        if kind == "text":
            return self.node(start, "constant", value=written[1:-1].replace("''", "'"))
        if word in _CONSTANTS:
            return self.node(start, "constant", value=_CONSTANTS[word])
        if word == "(":
            inner = self.expression()
            self.expect(")")
            return inner
        if word in ("-", "+"):
            inner = self.expression(_BINDS["*"])
            if inner.op == "constant" and type(inner.value) in (int, float):
                return self.node(start, "constant", value=inner.value * int(f"{word}1"))
            return self.node(start, word, self.node(start, "constant", value=0), inner)
        if word == "not":
            return self.node(start, "not", self.expression(_BINDS["and"]))
        if word == "case":
            return self.case(start)
        if word == "select":
            raise PipelineError("an expression sees one row at a time, so it has no subqueries.")
        if word in ("timestamp", "date", "interval") and self.kind == "text":
            return self.node(start, "interval" if word == "interval" else "time", self.operand())
        if self.accept("("):
            return self.call(start, word)
        parts = (quoted.replace('""', '"') or a or b for quoted, a, b in _PART.findall(written))
        return self.node(start, "field", value=".".join(parts))

    def call(self, start: int, name: str) -> Node:
        if name in ("cast", "try_cast"):
            inner = self.expression()
            self.expect("as")
            target = self.type_name()
            self.expect(")")
            return self.node(start, name, inner, value=target)
        if name == "extract":
            part = self.node(start, "constant", value=self.word("a part, such as hour"))
            self.expect("from")
            return self.node(start, "date_part()", part, *self.arguments())
        # The brackets keep a user's call from naming one of this tree's own operators.
        return self.node(start, f"{name}()", *self.arguments())

    def arguments(self) -> list[Node]:
        args: list[Node] = []
        while not self.accept(")"):
            if args and not self.accept(","):
                self.fail('"," or ")"')
            args.append(self.expression())
        return args

    def type_name(self) -> str:
        name = self.word("a type, such as integer")
        self.accept("precision")
        return name

    def case(self, start: int) -> Node:
        """Its arguments are the subject, each test with its result, and the result otherwise."""
        args = [self.node(start, "constant", value=True)]
        if self.ahead != "when":
            args = [self.expression()]
        while self.ahead == "when" or len(args) == 1:
            self.expect("when")
            args.append(self.expression())
            self.expect("then")
            args.append(self.expression())
        args.append(self.expression() if self.accept("else") else self.node(start, "constant"))
        self.expect("end")
        return self.node(start, "case", *args)


def _number(word: str) -> int | float:
    if not word.isdigit() and not word.startswith("0x"):
        return float(word)
    if len(word) > 40 or (number := int(word, 10 if word.isdigit() else 16)) >= 2**64:
        raise PipelineError(f"{word[:40]} does not fit in 64 bits. Write it as a decimal.")
    return number
