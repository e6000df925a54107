// Declares what the manual's fragments use without declaring it. Nothing is linked, so `extern` is enough.
//
// A fragment is compiled in the namespace manual::<page>_md::under_<heading>, so a name can be declared for all pages,
// for one, or for one section. What a fragment declares itself hides these. Its includes, types and functions are moved
// out of the function that holds the rest, if they start at the margin. A block with `int main(` is not compiled here,
// but must be quoted from a file in examples/.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <vector>

#include <cublas_v2.h>

#include <graphloop/graphloop.cuh>
#include <graphloop/kernels/parallel_beam.hpp>
#include <graphloop/kernels/row_products.cuh>
#include <graphloop/kernels/stencil.cuh>
#include <graphloop/kernels/teams.cuh>
#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/clustering.hpp>
#include <graphloop/solvers/haralick_texture.hpp>
#include <graphloop/solvers/heat.hpp>
#include <graphloop/solvers/jacobi.hpp>
#include <graphloop/solvers/linear_solver.hpp>
#include <graphloop/solvers/multigrid.hpp>
#include <graphloop/solvers/osem.hpp>
#include <graphloop/solvers/perona_malik.hpp>
#include <graphloop/solvers/pressure.hpp>

namespace manual {

namespace gl = graphloop;

extern const gl::Context context;
extern gl::Program program;
extern gl::Sequence &steps, &body;
extern const gl::Sequence::Body describe;
extern const gl::Monitor monitor;
extern const gl::Index rows, columns, depth, height, width;

namespace applications_md {
extern const gl::Index slices, angles, detectors, count, nodes;
extern const std::vector<float> counts;
extern const std::vector<std::uint16_t> pixels;
extern const std::vector<std::int32_t> sources, targets;
extern const gl::ProjectorPair<float>::Append back_project;
GRAPHLOOP_FUNCTION inline float ray_sum(gl::View<const float, 3>, int, int, int) { return 0; }
}  // namespace applications_md

namespace architecture_md {
extern const gl::DoubleBuffer<double> u;
extern const gl::Scalar<double> size;
}  // namespace architecture_md

namespace grids_md {
extern const gl::PoissonGrid<2> grid;
extern const gl::Array<double, 2> f, u, inverse_density;
extern const std::vector<float> temperatures;
extern const gl::DoubleBuffer<float, 2> image;
extern const gl::DoubleBuffer<float, 3> volume;
}  // namespace grids_md

namespace porting_md {
extern const cudaStream_t stream;
extern float *rod, *spare;
extern int* counter;
extern const int n;
extern const unsigned blocks, block_threads;
extern const dim3 grid, block;
extern const gl::DoubleBuffer<float> u;
extern const gl::Scalar<int> moving, live, next_live;
extern const gl::DoubleBuffer<int> items;
extern const cublasHandle_t handle;
extern const std::size_t workspace_bytes;
extern const gl::Array<double> p, q;
extern const gl::Scalar<double> curvature;
extern const gl::Scalar<float> tolerance;
extern const std::vector<float*> frames;
}  // namespace porting_md

namespace solvers_md {
extern const std::vector<std::int32_t> row_offsets, column_indices;
extern const std::vector<double> values;
extern const gl::Array<std::int32_t> offset_array, index_array;
extern const gl::Array<double> value_array, b, x;
extern const gl::CsrMatrix<double> matrix;
struct Stencil {
  GRAPHLOOP_FUNCTION void operator()(int, gl::View<const double>, gl::View<double>) const {}
};
}  // namespace solvers_md

namespace amg_md {
using solvers_md::b, solvers_md::matrix, solvers_md::x;
}  // namespace amg_md

namespace readme_md {
using porting_md::block_threads, porting_md::blocks, porting_md::counter, porting_md::n, porting_md::rod,
    porting_md::spare, porting_md::stream;
}  // namespace readme_md

namespace stencils_md {
extern const gl::DoubleBuffer<float, 2> u, v;
extern const gl::Array<float, 2> source_field, now, before, speed;
extern const float rate;
extern const gl::Scalar<float> change;
extern const gl::History history;
// A star this wide compiles to one kernel, where a narrower one takes three.
struct Update {
  GRAPHLOOP_FUNCTION float operator()(const gl::StarStencil<float, 2, 3>& t) const { return t.centre(); }
};
extern const Update update;
}  // namespace stencils_md

namespace mpi_md {
using stencils_md::update;
}  // namespace mpi_md

namespace steps_md {
extern const gl::Array<float> x;
extern const float factor;
extern const gl::Array<double> p, q;
extern const gl::Scalar<double> rho, curvature, alpha, residual, tolerance;
extern const gl::Sequence::Body sweep;
extern const gl::DoubleBuffer<float, 2> u;
extern const std::atomic<bool> interrupted;
struct Product {
  GRAPHLOOP_FUNCTION double operator()(int, gl::View<const double>, gl::View<const double>) const { return 0; }
};
void save(gl::Index frame, gl::View<const float, 2> field);
}  // namespace steps_md

namespace writing_solvers_md {
extern const gl::Array<double> p, next_p, q, r, x;
extern const gl::Array<double, 2> table;
extern const gl::Scalar<double> rho, curvature, beta, length;
extern const gl::CsrMatrix<double> matrix;
}  // namespace writing_solvers_md

namespace your_graph_md {
extern const cudaStream_t stream;
extern const gl::Cg<double> solver;
extern const gl::Array<double> b, x;
extern const unsigned blocks;
__global__ void advect(double* field);
}  // namespace your_graph_md

}  // namespace manual
