// Holds a matrix's entries in bins of neighbouring rows, so that sorting them by row stays in the cache.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "matrices/matrix_market.hpp"

namespace graphloop::io {

class EntryBins {
 public:
  /// Reserves room for `count` entries, but touches it only as they come.
  EntryBins(std::int32_t rows, std::size_t count)
      : shift_(std::max(least_shift, static_cast<int>(std::bit_width(static_cast<unsigned>(rows) / most_bins)))),
        bins_(static_cast<std::size_t>(rows >> shift_) + 1) {
    reserve_large(pool_, count + bins_.size() * chunk_size);
  }

  void add(const MatrixEntry& entry) {
    Bin& bin = bins_[static_cast<std::size_t>(entry.row >> shift_)];
    if (bin.end % chunk_size == 0) {
      bin.end = bin.chunks.emplace_back(pool_.size());
      pool_.resize(bin.end + chunk_size);
    }
    pool_[bin.end++] = entry;
  }

  /// Calls `visit` for every entry. The entries of any one row come in the order in which they were added.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Bin& bin : bins_) {
      for (const std::size_t first : bin.chunks) {
        const std::size_t end = std::min(first + chunk_size, bin.end);
        for (std::size_t i = first; i < end; ++i) visit(pool_[i]);
      }
    }
  }

 private:
  // The chunks that are being filled, a page each, fit the level-2 cache together. So does a bin of 4,096 short rows.
  static constexpr std::size_t chunk_size = 256;
  static constexpr unsigned most_bins = 256;
  static constexpr int least_shift = 12;

  struct Bin {
    std::vector<std::size_t> chunks;
    std::size_t end = 0;
  };

  int shift_;
  std::vector<Bin> bins_;
  std::vector<MatrixEntry> pool_;
};

}  // namespace graphloop::io
