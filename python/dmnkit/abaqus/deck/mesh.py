"""The nodes and elements of a part, or of a flat deck."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dmnkit.abaqus.deck.blocks import Block
from dmnkit.abaqus.deck.elements import ELEMENT_TYPES, ElementType
from dmnkit.abaqus.deck.numbers import Rows, read_numbers
from dmnkit.errors import InputError
from dmnkit.ids import Ids, find_rows
from dmnkit.tensors import Array

# A line of an unknown element type goes on in the next one only if it is this full.
_FULL_LINE = 8


@dataclass(frozen=True)
class Nodes:
    ids: Ids  # ascending
    coordinates: Array


@dataclass(frozen=True)
class Elements:
    """Elements of one *Element block."""

    block: Block
    ids: Ids
    node_ids: Ids  # (elements, nodes); without columns for a type that the editor does not know
    lines: Ids

    @property
    def type_name(self) -> str:
        return self.block.key("TYPE")

    @property
    def kind(self) -> ElementType:
        return ELEMENT_TYPES[self.type_name]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Ids) -> "Elements":
        return replace(
            self, ids=self.ids[rows], node_ids=self.node_ids[rows], lines=self.lines[rows]
        )

    def chunks(self, size: int) -> Iterator["Elements"]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def error(self, problem: str, row: int) -> InputError:
        return self.block.error(f"element {self.ids[row]} {problem}", int(self.lines[row]))

    def node_rows(self, nodes: Nodes) -> Ids:
        rows, found = find_rows(nodes.ids, self.node_ids)
        if not found.all():
            row, column = np.argwhere(~found)[0]
            node = self.node_ids[row, column]
            raise self.error(f"uses node {node}, which no *Node defines; add the node", row)
        return rows


def read_elements(block: Block) -> Elements:
    rows = read_numbers(block, integers=True)
    values = np.asarray(rows.values, np.int64)
    if block.key("TYPE") not in ELEMENT_TYPES:
        first = _first_rows(rows)
        ids = values[rows.starts[first]]
        return Elements(block, ids, np.empty((len(ids), 0), np.int64), rows.lines[first])
    width = 1 + len(ELEMENT_TYPES[block.key("TYPE")].shape.nodes)
    offsets = rows.starts % width
    first, crossing = np.flatnonzero(offsets == 0), np.flatnonzero(offsets + rows.counts > width)
    if len(crossing) or len(values) % width:
        row = first[first <= crossing[0]][-1] if len(crossing) else first[-1]
        raise rows.error(
            f"this {block.key('TYPE')} element does not have {width - 1} nodes; correct it", row
        )
    table = values.reshape(-1, width)
    return Elements(block, table[:, 0].copy(), table[:, 1:], rows.lines[first])


def _first_rows(rows: Rows) -> Ids:
    open_ended = [index for index, line in rows.block.lines() if line.endswith(",")]
    continued = np.r_[False, np.isin(rows.lines, open_ended) & (rows.counts >= _FULL_LINE)]
    return np.flatnonzero(~continued[:-1])


def read_nodes(blocks: Sequence[Block]) -> Nodes:
    ids, points = [np.empty(0, np.int64)], [np.empty((0, 3))]
    origin, axes = np.zeros(3), np.eye(3)
    for block in blocks:
        if block.keyword == "SYSTEM":
            origin, axes = _nodal_system(block)
        elif block.keyword == "NODE":
            table = read_numbers(block).table(4)
            ids.append(table[:, 0].astype(np.int64))
            points.append(origin + _rectangular(table[:, 1:], block) @ axes.T)
    # Of two definitions of a node the later one holds.
    unique, rows = np.unique(np.concatenate(ids)[::-1], return_index=True)
    return Nodes(unique, np.concatenate(points)[::-1][rows])


def _rectangular(coordinates: Array, block: Block) -> Array:
    system = block.key("SYSTEM", "R")[:1]
    if system == "R":
        return coordinates
    radius, height = coordinates[:, 0], coordinates[:, 2]
    if system == "S":
        radius, height = radius * np.cos(np.radians(height)), radius * np.sin(np.radians(height))
    angle = np.radians(coordinates[:, 1])
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


def _nodal_system(block: Block) -> tuple[Array, Array]:
    """The origin and axes of *System, in which later nodes are given."""
    rows = read_numbers(block)
    table = np.vstack([rows.table(6), np.zeros((2, 6))])
    origin = table[0, :3]
    if len(rows.values) <= 3:
        return origin, np.eye(3)
    first, second = table[0, 3:] - origin, table[1, :3] - origin
    if len(rows.counts) == 1:  # the local z axis is then the global one
        first[2] = 0.0
        second = np.cross([0.0, 0.0, 1.0], first)
    return origin, axes_through(first, second, block)


def axes_through(first: Array, second: Array, block: Block) -> Array:
    """Axes (..., 3, 3), as columns: one along `first`, and two in the plane of both vectors."""
    first, second = np.broadcast_arrays(first, second)
    third = np.cross(first, second)
    axes = np.stack([first, np.cross(third, first), third], axis=-1)
    lengths = np.linalg.norm(axes, axis=-2, keepdims=True)
    if np.any(lengths[..., 0, 2] <= 1e-9 * lengths[..., 0, 0] * np.linalg.norm(second, axis=-1)):
        raise block.error("these axes are undefined, as two directions coincide; correct them")
    return np.asarray(axes / lengths)
