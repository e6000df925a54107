"""The Jacobi loop and CG in JAX and CuPy, on the very problems that the C++ suites solved."""

PEERS = {
    "jax": ("jax", "jax_unrolled"),
    "jax_while": ("jax_while", "jax_while_unrolled"),
    "cupy": ("cupy",),
}
"""Each peer is a process, with these contenders. In jax_while, a command buffer keeps the loop on the device."""
