"""The base class of the displays, and matplotlib's types without its import."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.colors
    import matplotlib.figure
    import matplotlib.image

# A type alias is evaluated lazily, so inspect.signature works on the methods that use these.
type Axes = matplotlib.axes.Axes
type AxesImage = matplotlib.image.AxesImage
type Colormap = matplotlib.colors.Colormap
type Figure = matplotlib.figure.Figure | matplotlib.figure.SubFigure


class Display:
    ax_: Axes | NDArray[np.object_]
    figure_: Figure

    def _prepare_axes(self, ax: Axes | None, figsize: tuple[float, float] | None = None) -> Axes:
        """Set ``ax_`` and ``figure_`` from ``ax``, or from a new figure, and return the axes."""
        if ax is None:
            ax = create_figure(figsize).subplots()
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def create_figure(figsize: tuple[float, float] | None) -> Figure:
    import matplotlib.pyplot as plt  # Only here, so that the package imports without matplotlib.

    return plt.figure(figsize=figsize, layout="constrained")
