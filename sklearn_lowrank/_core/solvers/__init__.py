"""Self-expression solvers: pure functions on matrices."""
