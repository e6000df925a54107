// Jacobi and all the device code that it needs. graphloop's own build does not use this file. A project that builds
// graphloop from source and calls no other solver can make it the solvers' only CUDA source, as 0.1's consumer does.
#include "common/jacobi.cu"
#include "common/stopping.cu"
