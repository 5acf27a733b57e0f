"""Choosing the table, or its views, among the named arrays of a .mat or .npz file."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
from scipy.sparse import csr_array, issparse

from .._utils.typing import Table
from .matlab import Variable
from .streams import check_byte_count
from .table_types import TableFile, TableOptions

_TABLE_NAMES = ("X", "fea", "data")
_VIEW_NAME = re.compile(r"(?:x|fea|data|view)_?(\d+)", re.IGNORECASE)
_LABEL_NAME = re.compile(r"y|gnd|gt|.*(labels?|truth|targets?|class(es)?)", re.IGNORECASE)


def select_table(
    variables: Mapping[str, Variable], options: TableOptions, *, allow_stacks: bool
) -> TableFile:
    """``allow_stacks`` accepts a 3-D array, whose first axis must then index the images."""
    variables = dict(_flatten_structs(variables))
    for name in options.variables or ():
        if name not in variables:
            raise ValueError(f"no variable '{name}'; the variables are {', '.join(variables)}")
    names = options.variables or _choose_variables(variables)
    views = [view for name in names for view in _convert_to_views(name, variables[name])]
    if not allow_stacks and (shape := next((v.shape for v in views if v.ndim > 2), None)):
        raise ValueError(f"{', '.join(names)} has shape {shape}; expected (samples, features)")
    label_counts = {
        max(shape)
        for name, value in variables.items()
        if name not in names and _is_label_name(name) and (shape := _get_shape(value))
    }
    notes = [f"read variable {', '.join(names)}"] if len(variables) > 1 else []
    row_counts, column_counts = ({view.shape[axis] for view in views} for axis in (0, 1))
    is_transposed = len(row_counts) > 1 or (
        not row_counts & label_counts and bool(column_counts & label_counts)
    )
    if is_transposed and len(column_counts) == 1 and all(view.ndim == 2 for view in views):
        views = [view.T for view in views]
        notes.append("took the columns as samples, since their count matches the other variables")
    elif len(row_counts) > 1:
        shapes = ", ".join(str(view.shape) for view in views)
        raise ValueError(f"the views differ in their number of samples: {shapes}")
    views = [csr_array(view) if issparse(view) else view for view in views]
    if options.partial_labels not in variables:
        return TableFile(views, notes=notes)
    labels = np.ravel(variables[options.partial_labels])
    if len(labels) != views[0].shape[0]:
        raise ValueError(
            f"{options.partial_labels} has {len(labels)} values for {views[0].shape[0]} samples"
        )
    ids = {options.partial_labels: [str(label).removesuffix(".0") for label in labels]}
    return TableFile(views, ids, options.partial_labels, notes)


def check_array(array: Table, name: str) -> Table:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {array.dtype} values, not real numbers")
    if array.ndim not in (2, 3):
        raise ValueError(
            f"{name} has shape {array.shape}; expected (samples, features) or "
            "(images, rows, columns)"
        )
    return array


def _flatten_structs(variables: Mapping[str, Variable]) -> Iterator[tuple[str, Variable]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}", field) for key, field in _flatten_structs(value))
        else:
            yield name, value


def _choose_variables(variables: Mapping[str, Variable]) -> list[str]:
    for table_name in _TABLE_NAMES:
        if len(names := [n for n in variables if n.rpartition(".")[2] == table_name]) == 1:
            return names
    names = [
        name
        for name, value in variables.items()
        if _is_matrix_or_views(value) and not _is_label_name(name)
    ]
    if len(names) > 1:
        names = [name for name in names if not _is_one_hot(variables[name])]
    if len(names) > 1 and all(map(_VIEW_NAME.fullmatch, names)):
        return sorted(names, key=lambda name: int(re.sub(r"\D", "", name)))
    if len(names) != 1:
        raise ValueError(
            f"cannot tell which variable is the table; give --variables, of: {', '.join(variables)}"
        )
    return names


def _convert_to_views(name: str, value: Variable) -> list[Table]:
    cells = _get_cells(value)
    views = []
    for number, cell in enumerate([value] if cells is None else cells, 1):
        cell_name = name if cells is None else f"{name}{{{number}}}"
        view = cell if issparse(cell) else np.asarray(cell)
        if not issparse(view):
            check_byte_count(8 * view.size)
        views.append(check_array(view[:, None] if view.ndim == 1 else view, cell_name))
    if not views:
        raise ValueError(f"{name} is an empty cell array")
    return views


def _get_cells(value: Variable) -> list[Variable] | None:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return list(value.ravel())
    return value if isinstance(value, list) else None


def _get_shape(value: Variable) -> tuple[int, ...]:
    cells = _get_cells(value)
    return tuple(getattr(cells[0] if cells else value, "shape", ()))


def _is_label_name(name: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(name.rpartition(".")[2]))


def _is_matrix_or_views(value: Variable) -> bool:
    shape = _get_shape(value)
    return len(shape) >= 2 and min(shape) > 1


def _is_one_hot(value: Variable) -> bool:
    if _get_cells(value) is not None or value.ndim != 2 or value.dtype.kind not in "biuf":
        return False
    is_one = value == 1
    return bool((is_one.sum(axis=int(np.argmin(value.shape))) == 1).all()) and (
        value.min() >= -1 and is_one.sum() == (value > 0).sum()
    )
