"""Switches AVX-512 off for numba, NumPy, OpenBLAS and XLA alike, as most users' CPUs lack it.

``python scripts/benchmarks/without_avx512.py SCRIPT ARGUMENT...`` runs another script that way.
"""

import os
import subprocess
import sys

from llvmlite import binding


def environment() -> dict[str, str]:
    """The variables that do it; none on a CPU without AVX-512."""
    features = binding.get_host_cpu_features()
    if not features.get("avx512f"):
        return {}
    for name in features:
        features[name] &= not name.startswith(("avx512", "avx10", "evex512", "amx"))
    return {
        "NUMBA_CPU_FEATURES": features.flatten(),
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",  # The names of NumPy 2.4.
        "OPENBLAS_CORETYPE": "Haswell",
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    }


if __name__ == "__main__":
    sys.exit(subprocess.call([sys.executable, *sys.argv[1:]], env=os.environ | environment()))
