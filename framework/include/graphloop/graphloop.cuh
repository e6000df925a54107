// Everything in the framework, for a CUDA source file.
#pragma once

#ifndef __CUDACC__
#error "graphloop.cuh needs nvcc: compile this file as CUDA, or include graphloop.hpp"
#endif

#include <graphloop/graphloop.hpp>
