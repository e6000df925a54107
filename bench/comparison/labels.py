"""What the tables and the plots call the cases and the contenders."""

CONTENDERS = {
    "graphloop": "graphloop",
    "host_loop": "Host loop",
    "host_loop_16": "Host loop, 1 in 16",
    "while_node": "WHILE node",
    "cooperative": "Cooperative",
    "flat_graph": "Flat graph",
    "flat_graph_early": "Flat graph, early",
    "library": "cuSPARSE and cuBLAS",
    "jax": "JAX",
    "jax_unrolled": "JAX, unrolled",
    "jax_while": "JAX, WHILE buffer",
    "jax_while_unrolled": "JAX, WHILE buffer, unrolled",
    "cupy": "CuPy",
}

JACOBI_SIDES = [64, 128, 256, 512, 1024, 2048, 4096, 8192]
POISSON_SIDES = [128, 512, 2048]

LARGE_STENCILS = {
    "stencil/heat_8192": "Your own heat, 8192² float",
    "stencil/heat_8191": "Your own heat, 8191² float",
    "stencil/heat_double_8192": "Heat, 8192² double",
    "stencil/poisson_jacobi_8191": "PoissonJacobi, 8191² float",
    "stencil/perona_malik_8192": "PeronaMalik, 8192² float",
    "stencil/heat_3d_512": "Heat, 512³ float",
    "stencil/box_8192": "Your own 3 x 3 box, 8192² float",
}
