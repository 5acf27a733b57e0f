"""Scores of a labeling against one or several truths, and scorers for searches."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
