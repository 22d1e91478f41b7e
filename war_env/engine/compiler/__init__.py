"""How Python becomes machine code. Nothing else in the project imports numba or llvmlite."""

from war_env.engine.compiler.jit import inline, inner, kernel, stack_array, vector_kernel, widen

__all__ = ["inline", "inner", "kernel", "stack_array", "vector_kernel", "widen"]
