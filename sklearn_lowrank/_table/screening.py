"""Comparing the subspace representations on a sample, so that only the best is built in full."""

from collections.abc import Iterable, Iterator

from .._core.diffusion_cut import GraphCut, cut_graph
from .._utils.typing import Table
from .candidates import list_link_counts, measure_geometry
from .criterion import choose_cut
from .representations import Representation
from .rows import subsample_rows
from .settings import Settings

MIN_SAMPLE_ROWS = 300
SAMPLE_ROWS_PER_CLUSTER = 20


def screen_representations(
    representations: Iterable[Representation], rows: Table, settings: Settings
) -> Iterator[Representation]:
    """Yield `representations`, whose subspace ones come last. Of those, a sample picks one."""
    if rows.shape[0] <= 2 * MIN_SAMPLE_ROWS:
        yield from representations
        return
    n_clusters = settings.n_clusters or int(rows.shape[0] ** 0.5 / 2)
    sample_size = max(MIN_SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * (settings.n_clusters or 0))
    screened: list[Representation] = []
    cuts: list[GraphCut] = []
    for each in representations:
        if not each.is_subspace:
            yield each
            continue
        geometry = measure_geometry(
            each, subsample_rows(each.locate_rows(rows), sample_size), settings
        )
        graph = geometry.build_graph(list_link_counts(geometry, n_clusters, settings)[0])
        screened.append(each)
        cuts.append(cut_graph(graph, n_clusters))
        if choose_cut(cuts) < len(cuts) - 1:
            break
    if screened:
        yield screened[choose_cut(cuts)]
