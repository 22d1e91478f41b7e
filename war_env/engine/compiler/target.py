"""Which processor the code is compiled for."""

import os

import numba
from llvmlite import binding

from war_env.support import checks

_PIPELINE = checks.one_of(
    "WAR_ENV_PIPELINE", os.environ.get("WAR_ENV_PIPELINE") or "auto", ("auto", "avx512")
)
LIKE_AVX512 = _PIPELINE == "avx512"  # emulate the AVX-512 paths on any processor, for tests


def is_compiled_for(*wanted: str) -> bool:
    """Whether the code may use all these features of a processor."""
    features = numba.config.CPU_FEATURES
    if features is None and numba.config.ENABLE_AVX:
        try:
            features = binding.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM does not know this processor
            return False
    return {f"+{feature}" for feature in wanted} <= set((features or "").split(","))


def has_vbmi2() -> bool:
    """Whether the code is compiled for AVX-512 with VBMI2: Ice Lake, Zen 4 and later."""
    return is_compiled_for("avx512vbmi", "avx512vbmi2")
