"""Values that a deck gives element by element, or node by node."""

import re
import reprlib
from dataclasses import dataclass

import numpy as np

from dmnkit.abaqus.deck.blocks import Block, split_fields
from dmnkit.abaqus.deck.numbers import parse_number, read_numbers
from dmnkit.abaqus.deck.sets import OWN, Sets, union
from dmnkit.abaqus.deck.structure import Level
from dmnkit.ids import Ids, find_rows
from dmnkit.tensors import Array

_DEFAULT = 0  # stands for the blank id of a distribution's first line
_NAMED_LINE = re.compile(rb'^[ \t]*[A-Za-z_"]', re.MULTILINE)


@dataclass(frozen=True)
class Distribution:
    block: Block
    ids: Ids  # ascending
    values: Array  # (ids, width)

    def at(self, ids: Ids) -> Array:
        """The values (*ids.shape, width)."""
        rows, found = find_rows(self.ids, ids)
        if not found.all() and _DEFAULT not in self.ids[:1]:
            raise self.block.error(f"no value is given for id {ids[~found][0]}; add one")
        return self.values[np.where(found, rows, 0)]


def element_distribution(level: Level, name: str, width: int, user: Block) -> Distribution:
    block = level.named("DISTRIBUTION", name)
    if block is None:
        raise user.error(f"the distribution {reprlib.repr(name)} is not defined; define it")
    if block.key("LOCATION", "ELEMENT") != "ELEMENT":
        raise block.error("only location=ELEMENT is supported here; give values by element")
    return _read([block], width, level, nodal=False)


def nodal_thickness(level: Level, user: Block) -> Distribution:
    blocks = list(level.all("NODALTHICKNESS"))
    if not blocks or any("GENERATE" in block for block in blocks):
        raise user.error("this needs *Nodal Thickness without generate; list the thicknesses")
    return _read(blocks, 1, level, nodal=True)


def _read(blocks: list[Block], width: int, level: Level, nodal: bool) -> Distribution:
    tables = [
        _named_table(block, width, level.node_sets if nodal else level.element_sets)
        if _NAMED_LINE.search(block.text())
        else read_numbers(block).table(1 + width)
        for block in blocks
    ]
    table = np.vstack(tables)[::-1]  # so that the last line for an id holds
    ids, rows = np.unique(table[:, 0].astype(np.int64), return_index=True)
    return Distribution(blocks[0], ids, table[rows, 1:])


def _named_table(block: Block, width: int, sets: Sets) -> Array:
    """Lines that begin with a set's name, as one row an id."""
    tables = []
    for index, line in block.lines():
        label = "" if line.startswith(",") else split_fields(line)[0]
        if (members := sets.find(label) if label else {OWN: np.array([_DEFAULT])}) is None:
            raise block.error(f"the set {reprlib.repr(label)} is not defined; define it", index)
        fields = [*line[len(label) :].split(",")[1:], *[""] * width][:width]
        values = [parse_number(text.strip() or "0", block, index) for text in fields]
        ids = members.get(OWN, union([]))
        tables.append(np.c_[ids, np.tile(values, (len(ids), 1))])
    return np.vstack(tables)
