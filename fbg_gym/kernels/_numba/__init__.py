"""All use of numba's and llvmlite's private API. Check it whenever numba's cap is raised.

Nothing here may change how other numba code compiles: rules are registered only for our own
functions and types, or applied in our own pipeline.

From the bottom up:

* ``fingerprints``, ``cache``: what machine code depends on, and its disk cache.
* ``object_types``, ``numpy_overloads``: our types, and the NumPy that numba lacks.
* ``rewrites``, ``typing_rules``, ``lowering``, ``llvm_pipeline``: the steps of compiling.
* ``routines``, ``dispatcher``, ``pointers``: calls from compiled code, from Python and by address.
* ``lanes``, ``hints``, ``intrinsics``: functions that are written in LLVM.
* ``structs``, ``methods``, ``checked``, ``failures``, ``programs``: compiling a Python object.
* ``resident``: keeping that object in native memory between calls.
* ``listeners``: numba's events.
"""
