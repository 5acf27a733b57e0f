"""Adaptive morphological reconstruction (AMR)."""

from ._adaptive import adaptive_reconstruction

__all__ = ["adaptive_reconstruction"]
