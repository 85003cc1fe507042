"""Row-wise SQL expressions: a row's result, or its failure, depends on that row alone."""

from collections.abc import Callable, Iterator

import polars as pl

from taktline.model.errors import PipelineError, nearest
from taktline.model.expressions import operators as ops
from taktline.model.expressions.evaluation import Evaluation, Failure
from taktline.model.expressions.operators import TRUTH, holds
from taktline.model.expressions.syntax import Node, parse

_MANY = range(1, 1000)
_ARITIES = {
    **dict.fromkeys(("abs()", "log2()", "log10()"), range(1, 2)),
    "round()": range(1, 3),
    "mod()": range(2, 3),
    "nullif()": range(2, 3),
    "ifnull()": range(2, 3),
    "if()": range(3, 4),
    **dict.fromkeys(("coalesce()", "concat()", "greatest()", "least()"), _MANY),
    **{
        name: range(len(letters) - 2 * letters.count("?"), len(letters.rstrip("?")) + 1)
        for name, letters in ops.SIGNATURES.items()
        if name.endswith("()")
    },
}
FUNCTIONS = sorted(name.removesuffix("()") for name in _ARITIES)


class Expression:
    """A checked expression. Raises PipelineError for any mistake that shows without data.

    A `condition` must be true or false, and gives false in place of null.
    """

    def __init__(self, text: str, *, condition: bool = False) -> None:
        self._tree, self._condition = parse(text), condition
        nodes = list(_walk(self._tree))
        self.fields = tuple(dict.fromkeys(node.value for node in nodes if node.op == "field"))
        """The names that it reads."""
        for node in nodes:
            if node.op.endswith("()"):
                _check_call(node)
        self.evaluate(lambda name: None, 1)

    def evaluate(
        self, field: Callable[[str], pl.Series | None], rows: int
    ) -> tuple[pl.Series, list[Failure]]:
        """Each row's value, and the rows that failed. `field` gives None for an absent field."""
        run = Evaluation(field, rows)
        if self._condition:
            return holds(run.value(self._tree, TRUTH)), run.failures
        if self._tree.op == "field" and (copied := field(self._tree.value)) is not None:
            return copied, []
        return run.value(self._tree), run.failures


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for arg in node.args:
        yield from _walk(arg)


def _check_call(node: Node) -> None:
    name = node.op.removesuffix("()")
    if node.op not in _ARITIES:
        raise PipelineError(
            f'there is no function "{name}" that works on one row alone. {nearest(name, FUNCTIONS)}'
        )
    if len(node.args) not in (counts := _ARITIES[node.op]):
        span = " to ".join(map(str, sorted({counts[0], counts[-1]})))
        raise PipelineError(f"in {node.source}, {name} takes {span} arguments.")
