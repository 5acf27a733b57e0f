"""Build the manual with ``sphinx-build docs docs/_build``."""

import re

from sphinx.application import Sphinx

import sklearn_lowrank

project = "sklearn-lowrank"
release = sklearn_lowrank.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates", "examples"]
templates_path = ["_templates"]
default_role = "literal"

html_theme = "pydata_sphinx_theme"
html_title = f"{project} {release}"
html_show_copyright = False
html_theme_options = {"header_links_before_dropdown": 7}

myst_enable_extensions = ["amsmath", "dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False

# Only examples named plot_* are run; the others need downloads.
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "download_all_examples": False,
    "within_subsection_order": "ExampleTitleSortKey",
    "write_computation_times": False,
}


def escape_shapes(
    app: Sphinx, what: str, name: str, obj: object, options: object, lines: list[str]
) -> None:
    """reStructuredText would read the attribute in "of shape (n_iter_,)" as a link."""
    lines[:] = [re.sub(r"_(?=,?\))", r"\\_", line) if "shape" in line else line for line in lines]


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", escape_shapes, priority=600)
