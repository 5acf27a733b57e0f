"""The values of ``representation=``, in a module that the command can import at no cost."""

REPRESENTATIONS = ("euclidean", "standardized", "whitened", "cosine", "subspace", "mixture")
"""The names besides "auto"."""
