"""The table back end: from rows to a representation, a graph and labels."""
