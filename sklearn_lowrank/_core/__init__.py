"""Pure functions on matrices and graphs."""
