// The kernels that correct, relax, take the residual and restrict it in one pass over a level. A pass reads u and f and
// writes u once, however many sweeps it makes.
#pragma once

#include <algorithm>

#include <graphloop/solvers/stopping.hpp>

#include "multigrid/patch.cuh"

namespace graphloop::detail::multigrid {

/// What PlainPass and MeasuringPass share.
template <class Real, class Tile, bool Finest>
class PassKernel {
 public:
  static constexpr int block_threads = Tile::threads;
  /// This is the most blocks that leave room for a patch in the registers.
  static constexpr int min_blocks = Tile::cells * sizeof(Real) > 64 ? 2 : Tile::cells > 4 ? 3 : 4;

  PassKernel(const Level<Tile::rank>& level, const Work& work, double over_relaxation)
      : pass_(level, work, over_relaxation), tiling_(level, work) {}

  static std::nullptr_t captures() { return nullptr; }
  KernelShape shape(const Occupancy& occupancy) const {
    return {.grid = static_cast<unsigned>(std::min<Index>(tiling_.tiles, occupancy.resident_blocks())),
            .host_items = pass_.slabs()};
  }

 protected:
  __device__ __forceinline__ void run_on_device(const Fields<Real>& fields, double scale, Norm<double>& norm) const {
    __shared__ Board<Real, Tile> board;
    if (!Finest && threadIdx.x == 0) {
#pragma unroll
      for (int kind = 0; kind < pass_.kind_count; ++kind) board.kinds[kind] = pass_.kinds[kind];
    }
    const Work& work = pass_.work;
    for (unsigned tile = blockIdx.x; tile < tiling_.tiles; tile += gridDim.x) {
      Patch<Real, Tile, Finest> patch(pass_, tiling_, board, tile);
      patch.load(fields.f, fields.u);
      // The coefficients are there, and no thread is still looking at the previous tile.
      __syncthreads();
      if (work.corrects) patch.correct(fields.coarse_u);
      patch.show_u();
      for (int half = work.first_colour; half < work.first_colour + work.half_sweeps; ++half) {
        half % 2 == 0 ? patch.template relax<0>() : patch.template relax<1>();
      }
      if (work.changes_u()) patch.store(fields.next_u);
      if (!work.restricts) continue;
      patch.take_residual(scale, norm);
      patch.restrict_residual(fields.coarse_f);
    }
  }

  void run_on_host(Index begin, Index end, const Fields<Real>& fields, double scale, Norm<double>& norm) const {
    for (Index slab = begin; slab < end; ++slab) pass_.run_slab(slab, fields, scale, norm);
  }

 private:
  Pass<Real, Tile::rank> pass_;
  TileGrid<Tile> tiling_;
};

/// A pass over any level.
template <class Real, class Tile>
struct PlainPass : PassKernel<Real, Tile, false> {
  using PassKernel<Real, Tile, false>::PassKernel;

  __device__ __forceinline__ void on_device(const Real* f, const Real* u, const Real* coarse_u, Real* next_u,
                                            Real* coarse_f) const {
    Norm<double> unused;
    this->run_on_device({f, u, coarse_u, next_u, coarse_f}, 0, unused);
  }

  void on_host(Index begin, Index end, const Real* f, const Real* u, const Real* coarse_u, Real* next_u,
               Real* coarse_f) const {
    Norm<double> unused;
    this->run_on_host(begin, end, {f, u, coarse_u, next_u, coarse_f}, 0, unused);
  }
};

/// To spare a launch, the pass that measures a residual also judges the `previous` one. It sets the `limit` above which
/// its own residual means stagnation.
struct StagnationWatch {
  /// Noise in the residual hides smooth error, which goes on falling for about this many iterations after the residual
  /// has stopped halving.
  static constexpr int patience = 4;

  double previous;
  StagnationTest& improvement;
  double& limit;

  GRAPHLOOP_FUNCTION void judge() const {
    // A comparison with an infinity would take control code off its shortcut.
    limit = improvement.stagnates(previous, 0.5, patience - 1) ? improvement.best / 2 : DBL_MAX;
  }
};

/// A pass over the finest level that also measures the relative residual.
template <class Real, class Tile>
struct MeasuringPass : PassKernel<Real, Tile, true> {
  using PassKernel<Real, Tile, true>::PassKernel;

  __device__ __forceinline__ void on_device(const Real* f, const Real* u, const Real* coarse_u, Real* next_u,
                                            Real* coarse_f, SolverUnits units, StagnationWatch watch,
                                            Norm<double>& residual) const {
    this->run_on_device({f, u, coarse_u, next_u, coarse_f}, units.relative(1), residual);
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) watch.judge();
  }

  void on_host(Index begin, Index end, const Real* f, const Real* u, const Real* coarse_u, Real* next_u, Real* coarse_f,
               SolverUnits units, StagnationWatch watch, Norm<double>& residual) const {
    this->run_on_host(begin, end, {f, u, coarse_u, next_u, coarse_f}, units.relative(1), residual);
    if (begin == 0) watch.judge();
  }
};

}  // namespace graphloop::detail::multigrid
