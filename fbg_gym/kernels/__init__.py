"""Compiling, and the small functions that compiled code is built from.

The modules here are for the authors of kernels, and use only numba's public API. All use of its
private API is in ``_numba``, which is not imported under ``NUMBA_DISABLE_JIT=1``.
"""
