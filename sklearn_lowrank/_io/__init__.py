"""Readers and encoders for images, tables and results."""
