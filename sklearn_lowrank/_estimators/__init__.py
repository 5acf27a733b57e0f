"""Thin scikit-learn classes: they validate, choose a back end and store attributes."""
