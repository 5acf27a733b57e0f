"""Image segmentation and clustering by low-rank subspace learning."""

import lazy_loader

# Importing scikit-learn takes longer than segmenting a photograph, so names load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.1.0"
