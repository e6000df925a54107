// Each application as someone would first write it in CUDA. Pointers are to device memory, and each call waits.
#pragma once

#include <cstdint>

namespace graphloop::bench::applications {

struct PlainOsem {
  int slices;
  int side;
  int angles;  ///< Evenly spaced.
  int subsets;
  int iterations;
  const float* sinogram;
  float* image;
  float* ratio;        ///< One row of a sinogram.
  float* correction;   ///< One slice.
  float* sensitivity;  ///< A slice for each subset.

  /// Projects and back-projects one angle of one slice at a time, and waits for each.
  void run() const;
};

struct PlainTexture {
  static constexpr int levels = 256;
  /// Sums over an image's normalised matrix.
  enum Sum {
    mean,
    second_moment,
    contrast,
    homogeneity,
    variance,
    covariance,
    shade,
    prominence,
    entropy,
    largest,
    sums
  };

  int images;
  int side;
  const std::uint8_t* pixels;
  unsigned* matrix;
  double* results;  ///< `sums` for each image.

  /// For each image at the offset (0, 1): clears and counts the matrix, reads its mean back, and sums the features.
  void run() const;
};

struct PlainClustering {
  int nodes;
  const int* offsets;
  const int* neighbours;  ///< Sorted, with each edge under both its ends.
  double* coefficients;

  /// A thread for each node looks for each pair of its neighbours in the list of the first.
  void run_triple_loop() const;
  /// A thread for each node merges its list with that of each neighbour.
  void run_merging() const;
};

}  // namespace graphloop::bench::applications
