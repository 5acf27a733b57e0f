"""Training of the boundary network. Users of the library need none of this."""
