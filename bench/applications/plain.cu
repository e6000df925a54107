#include <cmath>
#include <cstddef>

#include "plain.hpp"
#include "support/launching.cuh"

namespace graphloop::bench::applications {
namespace {

constexpr int block_threads = 256;
// Where a thread runs a long loop, small blocks spread the few threads over more multiprocessors.
constexpr int long_loop_threads = 32;

void finish() {
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
}

unsigned blocks_for(int threads, int per_block = block_threads) {
  return static_cast<unsigned>((threads + per_block - 1) / per_block);
}

__device__ int thread_number() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__device__ bool in_circle(int y, int x, int side) {
  const int c = side / 2;
  return y >= 0 && y < side && x >= 0 && x < side && (y - c) * (y - c) + (x - c) * (x - c) <= c * c;
}

__global__ void set_ones(float* values, int count) {
  if (thread_number() < count) values[thread_number()] = 1;
}

__global__ void project_and_divide(const float* image, int side, float cosine, float sine, const float* measured,
                                   float* ratio) {
  const int detector = thread_number(), c = side / 2;
  if (detector >= side) return;
  const bool steep = fabsf(cosine) >= fabsf(sine);
  const float per_detector = 1 / (steep ? cosine : -sine), per_step = (steep ? sine : -cosine) * per_detector;
  const auto pixel = [&](int step, int across) {
    return in_circle(step, across, side) ? image[steep ? step * side + across : across * side + step] : 0;
  };
  float sum = 0;
#pragma unroll 8
  for (int step = 0; step < side; ++step) {
    const float crossing = static_cast<float>(detector - c) * per_detector + static_cast<float>(step - c) * per_step;
    const float share = crossing - floorf(crossing);
    const int before = static_cast<int>(floorf(crossing)) + c;
    sum += (1 - share) * pixel(step, before) + share * pixel(step, before + 1);
  }
  ratio[detector] = sum > 0 ? measured[detector] / (sum * fabsf(per_detector)) : 0;
}

__global__ void add_back_projection(const float* row, int side, float cosine, float sine, float* image) {
  const int pixel = thread_number(), y = pixel / side, x = pixel % side, c = side / 2;
  if (!in_circle(y, x, side)) return;
  const float position = static_cast<float>(x - c) * cosine - static_cast<float>(y - c) * sine;
  const float length = 1 / fmaxf(fabsf(cosine), fabsf(sine));
  float sum = 0;
  for (int next = 0; next < 2; ++next) {
    const int detector = static_cast<int>(floorf(position)) + c + next;
    const float weight = 1 - fabsf(position - static_cast<float>(detector - c)) * length;
    if (weight > 0 && detector >= 0 && detector < side) sum += weight * length * row[detector];
  }
  image[pixel] += sum;
}

__global__ void update_and_clear(float* image, int side, float* correction, const float* sensitivity) {
  const int pixel = thread_number();
  if (pixel >= side * side) return;
  image[pixel] = sensitivity[pixel] > 0 ? image[pixel] * correction[pixel] / sensitivity[pixel] : 0;
  correction[pixel] = 0;
}

constexpr int levels = PlainTexture::levels;

__global__ void count_pairs(const std::uint8_t* image, int side, unsigned* matrix) {
  const int pixel = thread_number();
  if (pixel >= side * side || pixel % side == side - 1) return;
  atomicAdd(&matrix[image[pixel] * levels + image[pixel + 1]], 1);
  atomicAdd(&matrix[image[pixel + 1] * levels + image[pixel]], 1);
}

__device__ void add_over_warp(double value, double* total) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0 && value != 0) atomicAdd(total, value);
}

__global__ void sum_mean(const unsigned* matrix, double total, double* sums) {
  const int row = thread_number() / levels;
  add_over_warp(matrix[thread_number()] / total * row, &sums[PlainTexture::mean]);
}

__global__ void sum_features(const unsigned* matrix, double total, double mean, double* sums) {
  const double p = matrix[thread_number()] / total;
  if (__all_sync(~0U, p == 0)) return;
  const int row = thread_number() / levels;
  const double i = row - mean, j = thread_number() % levels - mean;
  add_over_warp(p * p, &sums[PlainTexture::second_moment]);
  add_over_warp(p * (i - j) * (i - j), &sums[PlainTexture::contrast]);
  add_over_warp(p / (1 + (i - j) * (i - j)), &sums[PlainTexture::homogeneity]);
  add_over_warp(p * i * i, &sums[PlainTexture::variance]);
  add_over_warp(p * i * j, &sums[PlainTexture::covariance]);
  add_over_warp(p * (i + j) * (i + j) * (i + j), &sums[PlainTexture::shade]);
  add_over_warp(p * (i + j) * (i + j) * (i + j) * (i + j), &sums[PlainTexture::prominence]);
  add_over_warp(p > 0 ? -p * log(p) : 0, &sums[PlainTexture::entropy]);
  double largest = p;
  for (int distance = 16; distance > 0; distance /= 2) largest = fmax(largest, __shfl_xor_sync(~0U, largest, distance));
  if (threadIdx.x % 32 != 0) return;
  // Positive doubles are in the order of their bits.
  atomicMax(reinterpret_cast<long long*>(&sums[PlainTexture::largest]), __double_as_longlong(largest));
}

template <bool Merging>
__global__ void node_coefficients(PlainClustering graph) {
  const int node = thread_number();
  if (node >= graph.nodes) return;
  const int* const list = graph.neighbours;
  const int begin = graph.offsets[node], end = graph.offsets[node + 1];
  long long triangles = 0;
  for (int first = begin; first < end; ++first) {
    const int start = graph.offsets[list[first]], last = graph.offsets[list[first] + 1];
    for (int second = first + 1, entry = start; second < end; ++second) {
      const int wanted = list[second];
      if (!Merging) entry = start;
      while (entry < last && list[entry] < wanted) ++entry;
      if (entry < last) {
        triangles += list[entry] == wanted;
      } else {
        break;
      }
    }
  }
  const double degree = end - begin;
  graph.coefficients[node] = triangles == 0 ? 0 : 2 * static_cast<double>(triangles) / (degree * (degree - 1));
}

}  // namespace

void PlainOsem::run() const {
  const int pixels = side * side;
  const std::ptrdiff_t slice_size = pixels;
  const auto cosine = [&](int angle) { return static_cast<float>(std::cos(M_PI * angle / angles)); };
  const auto sine = [&](int angle) { return static_cast<float>(std::sin(M_PI * angle / angles)); };
  require(cudaMemsetAsync(correction, 0, sizeof(float) * static_cast<std::size_t>(slice_size)));
  require(cudaMemsetAsync(sensitivity, 0, sizeof(float) * static_cast<std::size_t>(slice_size * subsets)));
  set_ones<<<blocks_for(slices * pixels), block_threads>>>(image, slices * pixels);
  set_ones<<<blocks_for(side), block_threads>>>(ratio, side);
  for (int angle = 0; angle < angles; ++angle) {
    add_back_projection<<<blocks_for(pixels), block_threads>>>(ratio, side, cosine(angle), sine(angle),
                                                               sensitivity + angle % subsets * slice_size);
  }
  for (int visit = 0; visit < iterations * subsets; ++visit) {
    const int subset = visit % subsets;
    for (std::ptrdiff_t slice = 0; slice < slices; ++slice) {
      for (int angle = subset; angle < angles; angle += subsets) {
        project_and_divide<<<blocks_for(side, long_loop_threads), long_loop_threads>>>(
            image + slice * slice_size, side, cosine(angle), sine(angle), sinogram + (slice * angles + angle) * side,
            ratio);
        add_back_projection<<<blocks_for(pixels), block_threads>>>(ratio, side, cosine(angle), sine(angle), correction);
        finish();
      }
      update_and_clear<<<blocks_for(pixels), block_threads>>>(image + slice * slice_size, side, correction,
                                                              sensitivity + subset * slice_size);
    }
  }
  finish();
}

void PlainTexture::run() const {
  const double total = 2.0 * side * (side - 1);
  require(cudaMemsetAsync(results, 0, sizeof(double) * sums * static_cast<std::size_t>(images)));
  for (std::ptrdiff_t image = 0; image < images; ++image) {
    double* const own = results + image * sums;
    require(cudaMemsetAsync(matrix, 0, sizeof(unsigned) * levels * levels));
    count_pairs<<<blocks_for(side * side), block_threads>>>(pixels + image * side * side, side, matrix);
    sum_mean<<<blocks_for(levels * levels), block_threads>>>(matrix, total, own);
    double mean_level = 0;
    require(cudaMemcpy(&mean_level, own + mean, sizeof(double), cudaMemcpyDeviceToHost));
    sum_features<<<blocks_for(levels * levels), block_threads>>>(matrix, total, mean_level, own);
  }
  finish();
}

void PlainClustering::run_triple_loop() const {
  node_coefficients<false><<<blocks_for(nodes, long_loop_threads), long_loop_threads>>>(*this);
  finish();
}

void PlainClustering::run_merging() const {
  node_coefficients<true><<<blocks_for(nodes, long_loop_threads), long_loop_threads>>>(*this);
  finish();
}

}  // namespace graphloop::bench::applications
