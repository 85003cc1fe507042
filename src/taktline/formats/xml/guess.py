"""Guesses which elements are the records, from the start of a document."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from taktline.formats.json.survey import is_stamp
from taktline.formats.xml.parser import Parser
from taktline.model.errors import InputError

HEAD = 2**20


@dataclass(eq=False, slots=True)
class _Node:
    name: str
    attributes: dict[str, str]
    parent: "_Node | None"
    depth: int
    children: Counter[str] = field(default_factory=Counter)
    text: str = ""


class _Tree(Parser):
    def __init__(self, head: bytes) -> None:
        super().__init__(head)
        self.nodes: list[_Node] = []
        self._node: _Node | None = None

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self._node:
            self._node.children[name] += 1
        self._node = _Node(name, attributes, self._node, len(self.path))
        self.nodes.append(self._node)

    def text(self, text: str) -> None:
        if self._node and not self._node.text:
            self._node.text = text.strip()

    def end(self) -> None:
        self._node = self._node and self._node.parent


def guess_records(head: bytes) -> list[str]:
    """A value for the option `records`."""
    tree = _Tree(head)
    tree.feed(head, last=False)
    if not (nodes := tree.nodes):
        raise InputError("line 1: no XML element starts here. Check the input and its format.")
    timed: defaultdict[tuple[int, str], dict[_Node, None]] = defaultdict(dict)
    for node in nodes:
        for name, value in node.attributes.items():
            if is_stamp(name, value):
                timed[node.depth, f"@{name}"][node] = None
        if node.parent and is_stamp(node.name, node.text):
            timed[node.depth - 1, node.name][node.parent] = None
    repeated = _outermost_repeated(nodes)
    if not timed:
        return _paths(repeated or nodes[:1], nodes)
    depth, clock = max(timed, key=lambda key: (len(timed[key]), key[0]))
    records = list(timed[depth, clock])
    if len(records) == 1 and len(repeated) > 1:
        return _paths(repeated, nodes)  # a time in the header, and a table without one
    while (outer := _sole_holders(records)) is not None:
        records, clock = outer, ""
    # Where an element's name says what its text means, other names may follow at any time.
    open_ended = len({node.name for node in records}) > 1 or any(node.text for node in records)
    holders = {node.depth for node in nodes[1:] if clock[1:] in node.attributes}
    if clock.startswith("@") and open_ended and holders == {depth}:
        return [f"*[{clock}]"]
    return _paths(records, nodes)


def _sole_holders(nodes: list[_Node]) -> list[_Node] | None:
    """The parents, if each has one of these among other children: then that is but its header."""
    parents = list(dict.fromkeys(node.parent for node in nodes if node.parent))
    if len(parents) == len(nodes) and any(len(parent.children) > 1 for parent in parents):
        return parents
    return None


def _outermost_repeated(nodes: list[_Node]) -> list[_Node]:
    """The most numerous among the outermost elements that have a sibling of their name."""
    groups = defaultdict(list)
    for node in nodes:
        if node.parent and node.parent.children[node.name] > 1:
            groups[node.depth, node.name].append(node)
    return groups[min(groups, key=lambda key: (key[0], -len(groups[key])))] if groups else []


def _paths(records: list[_Node], nodes: list[_Node]) -> list[str]:
    """The records' names, each with its parent's if an enclosing element has it too."""
    outer = {node.name for node in nodes if node.depth < records[0].depth}
    paths = (
        f"{node.parent.name}/{node.name}" if node.parent and node.name in outer else node.name
        for node in records
    )
    return list(dict.fromkeys(paths))
