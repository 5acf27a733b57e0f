"""The options and the result that all table readers share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._utils.typing import Table


@dataclass(frozen=True)
class TableOptions:
    """The ``cluster`` options of the same names. None means inferred from the file."""

    id_columns: Sequence[str] | None = None
    header: bool | None = None
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    variables: Sequence[str] | None = None
    partial_labels: str | None = None


@dataclass(frozen=True)
class TableFile:
    views: list[Table]  # One matrix, unless the file holds several views of the same samples.
    ids: dict[str, list[str]] = field(default_factory=dict)  # Columns that are not features.
    label_column: str | None = None  # The key in ``ids`` that ``partial_labels`` names.
    notes: list[str] = field(default_factory=list)  # Inferences that the user should see.

    @property
    def data(self) -> Table:
        if len(self.views) > 1:
            raise ValueError(f"expected one table, got {len(self.views)} views")
        return self.views[0]
