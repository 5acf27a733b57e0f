"""The adjacency graph of a partition, in any number of dimensions."""

from typing import NamedTuple

from .._utils.typing import FloatArray, IndexArray


class RegionGraph(NamedTuple):
    """Regions, numbered from 0, and the boundaries between those that touch."""

    sizes: FloatArray
    """Of shape (n_regions,), in pixels."""
    edges: IndexArray
    """Of shape (n_edges, 2): each adjacent pair once, the lower index first."""
    boundary_lengths: FloatArray
    """Of shape (n_edges,): the number of adjacent pixel pairs."""
    boundary_strengths: FloatArray
    """Of shape (n_edges,): the mean of the boundary map, from 0 to 1."""

    @property
    def n_regions(self) -> int:
        return len(self.sizes)
