"""Compiling, and the small functions that compiled code is built from.

This is the only package that touches the insides of numba.
"""
