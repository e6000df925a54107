"""What the tables and the plots call the cases and the contenders."""

CONTENDERS = {
    "graphloop": "graphloop",
    "relax_until": "`relax_until`",
    "host_loop": "Host loop",
    "host_loop_16": "Host loop, 1 in 16",
    "while_node": "WHILE node",
    "cooperative": "Cooperative",
    "flat_graph": "Flat graph",
    "flat_graph_early": "Flat graph, early",
    "unswitched": "Without switching",
    "naive": "Naive kernel",
    "library": "cuSPARSE and cuBLAS",
    "jax": "JAX",
    "jax_unrolled": "JAX, unrolled",
    "jax_while": "JAX, WHILE buffer",
    "jax_while_unrolled": "JAX, WHILE buffer, unrolled",
    "cupy": "CuPy",
}

JACOBI_SIDES = [64, 128, 256, 512, 1024, 2048, 4096, 8192]
POISSON_SIDES = [128, 512, 2048]

PORTS = {
    "ports/decay_5": "One kernel on 256², stopping after 5",
    "ports/decay_7": "The same, after 7",
    "ports/decay_2000": "The same, after 2,000",
    "ports/stepping": "Time steps on 256², with no test",
    "ports/search_small": "Search of a 128² mesh",
    "ports/search_large": "Search of 4.2 million random nodes",
    "ports/cg_small": "CG, 16 thousand rows",
    "ports/cg_large": "CG, 4.2 million rows",
    "ports/worklist_small": "Worklist, 1,000 in room for 64 million",
    "ports/worklist_large": "Worklist, 8 million",
    "ports/spectral_small": "cuFFT, 256²",
    "ports/spectral_large": "cuFFT, 2048²",
}

LARGE_STENCILS = {
    "stencil/heat_8192": "Your own heat, 8192² float",
    "stencil/heat_8191": "Your own heat, 8191² float",
    "stencil/heat_double_8192": "Heat, 8192² double",
    "stencil/poisson_jacobi_8191": "PoissonJacobi, 8191² float",
    "stencil/perona_malik_8192": "PeronaMalik, 8192² float",
    "stencil/heat_3d_512": "Heat, 512³ float",
    "stencil/box_8192": "Your own 3 x 3 box, 8192² float",
    "stencil/gray_scott_8192": "Gray-Scott, 8192² float",
    "stencil/wave_8192": "Leapfrog wave, 8192² float",
    "stencil/wave_3d_512": "Radius-4 wave, 512³ float",
    "stencil/poisson_jacobi_tested_8191": "PoissonJacobi testing every step, 8191² float",
    "stencil/heat_history_8192": "Heat with a history, 8192² float",
}

SHAPES = {
    "stencil/shape_cube": "311³",
    "stencil/shape_along_z": "30,000,001 x 1 x 1",
    "stencil/shape_along_y": "1 x 30,000,001 x 1",
    "stencil/shape_along_x": "1 x 1 x 30,000,001",
    "stencil/shape_bar": "1,200,000 x 5 x 5",
    "stencil/shape_sheet": "5,477 x 5,477 x 1",
}
