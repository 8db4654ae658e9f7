"""Algorithms for feedback graphs, and the means to compare them."""
