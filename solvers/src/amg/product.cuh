// The product of two sparse matrices: its pattern once, and its values as a step.
//
// A team takes a row. For the pattern it gathers the columns in a hash table and sorts them. For the values it adds the
// rows of the right factor one after another, so every sum has a fixed order. A row of the right factor must not repeat
// a column; the left factor may.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <graphloop/kernels/teams.cuh>

#include "amg/pattern.cuh"

namespace graphloop::detail::amg {

/// What is known of an entry off the diagonal. A `strong` one guides the aggregates, and a `kept` one smooths the
/// prolongator.
enum Mark : std::uint8_t { strong = 1, kept = 2 };

/// Which entries of the left factor take part.
struct LeftRows {
  Rows rows;
  /// If there are marks, only the kept entries do, and one more on the diagonal.
  View<const std::uint8_t> marks;
  /// If there are these offsets, a row that is empty in them is left empty in the product.
  Indices needed;

  GRAPHLOOP_FUNCTION bool skips(Index row) const { return !needed.empty() && needed(row) == needed(row + 1); }
  /// The entry before a row's first stands for the one on the diagonal.
  GRAPHLOOP_FUNCTION std::int32_t first(Index row) const { return rows.offsets(row) - (marks.empty() ? 0 : 1); }
  /// Returns the row of the right factor that an entry multiplies, or -1 if it takes no part.
  GRAPHLOOP_FUNCTION std::int32_t column(Index row, std::int32_t entry) const {
    if (entry < rows.offsets(row)) return static_cast<std::int32_t>(row);
    return marks.empty() || (marks(entry) & kept) != 0 ? rows.columns(entry) : -1;
  }
};

struct LeftValues {
  View<const double> values;
  Indices sources;  ///< If there are these, the factor is a Transpose of the values' matrix.
  /// With marks, these give each row's entry on the diagonal, and what multiplies its others.
  View<const double, 2> smoothing;

  GRAPHLOOP_FUNCTION double operator()(const LeftRows& left, Index row, std::int32_t entry) const {
    if (entry < left.rows.offsets(row)) return smoothing(0, row);
    return values(sources.empty() ? entry : sources(entry)) * (left.marks.empty() ? 1 : smoothing(1, row));
  }
};

struct LeftFactor {
  Pattern pattern;
  Array<const double> values;
  Array<const std::int32_t> sources = Array<std::int32_t>(pattern.context(), 0);
  Array<const std::int32_t> needed = Array<std::int32_t>(pattern.context(), 0);
  Array<const std::uint8_t> marks = Array<std::uint8_t>(pattern.context(), 0);
  Array<const double, 2> smoothing = Array<double, 2>(pattern.context(), {0, 0});

  auto rows() const { return group<LeftRows>(pattern.argument(), marks, needed); }
};

struct ProductSize {
  Sum<Index>& entries;
  Max<int>& longest_row;
};

/// Counts the columns of each row into `offsets` or, if there is room in `columns`, writes them. A row of more than
/// `capacity` counts as longer than that, and no more of it is looked at.
template <int Lanes>
struct FindColumns {
  static constexpr int capacity = 16 * Lanes;
  /// The table is at most half full, unless its row is too long. A list of the columns and their number follow it.
  static constexpr int table_slots = 2 * capacity;
  static constexpr std::size_t scratch_doubles = (table_slots + capacity + 2) / 2;
  static constexpr int min_blocks = 4;

  /// Only the lanes of one team share a table, and on the CPU that is one thread.
  GRAPHLOOP_FUNCTION static std::int32_t claim(std::int32_t& slot, std::int32_t column) {
    NV_IF_ELSE_TARGET(NV_IS_DEVICE, (return atomicCAS(&slot, -1, column);),
                      (return slot < 0 ? (slot = column, -1) : slot;))
  }
  GRAPHLOOP_FUNCTION static int take_place(std::int32_t& count) {
    NV_IF_ELSE_TARGET(NV_IS_DEVICE, (return atomicAdd(&count, 1);), (return count++;))
  }

  GRAPHLOOP_FUNCTION void operator()(Index row, Team<Lanes> team, LeftRows left, Rows right, View<std::int32_t> offsets,
                                     View<std::int32_t> columns, ProductSize size) const {
    auto* const table = reinterpret_cast<std::int32_t*>(team.scratch());
    std::int32_t* const list = table + table_slots;
    std::int32_t& count = list[capacity];
    for (int slot = team.lane(); slot < table_slots; slot += team.size()) table[slot] = -1;
    if (team.lane() == 0) count = 0;
    team.sync();

    bool is_full = left.skips(row);
    for (std::int32_t entry = left.first(row) + team.lane(); entry < left.rows.offsets(row + 1) && !is_full;
         entry += team.size()) {
      const std::int32_t middle = left.column(row, entry);
      if (middle < 0) continue;
      for (std::int32_t other = right.offsets(middle); other < right.offsets(middle + 1) && !is_full; ++other) {
        const std::int32_t column = right.columns(other);
        unsigned slot = static_cast<unsigned>(column) * 0x9E3779B1U >> 16;
        std::int32_t found = 0;
        while ((found = claim(table[slot % table_slots], column)) >= 0 && found != column) ++slot;
        if (found == column) continue;
        const int place = take_place(count);
        is_full = place >= capacity;
        if (!is_full) list[place] = column;
      }
    }
    team.sync();

    if (columns.empty()) {
      if (team.lane() != 0) return;
      size.entries.add(offsets(row) = count);
      size.longest_row.add(count);
      return;
    }
    for (int place = team.lane(); place < count; place += team.size()) {
      int rank = 0;
      for (int other = 0; other < count; ++other) rank += list[other] < list[place] ? 1 : 0;
      columns(offsets(row) + rank) = list[place];
    }
  }
};

template <int Lanes>
struct AddProducts {
  static constexpr int min_blocks = 6;

  GRAPHLOOP_FUNCTION void operator()(Index row, Team<Lanes> team, LeftRows left, LeftValues left_values, Rows right,
                                     View<const double> right_values, Rows product, View<double> values) const {
    const std::int32_t first = product.offsets(row), length = product.length(row);
    if (length == 0) return;
    for (int place = team.lane(); place < length; place += team.size()) values(first + place) = 0;
    for (std::int32_t entry = left.first(row); entry < left.rows.offsets(row + 1); ++entry) {
      const std::int32_t middle = left.column(row, entry);
      if (middle < 0) continue;
      const double factor = left_values(left, row, entry);
      team.sync();
      for (std::int32_t other = right.offsets(middle) + team.lane(); other < right.offsets(middle + 1);
           other += team.size()) {
        const std::int32_t column = right.columns(other);
        std::int32_t place = first;
        for (std::int32_t rest = length; rest > 1; rest -= rest / 2)
          place += product.columns(place + rest / 2) <= column ? rest / 2 : 0;
        values(place) += factor * right_values(other);
      }
    }
  }
};

class Product {
 public:
  /// Finds the pattern. Returns nothing if it would have more than `most_entries`, or a row of over 4096.
  static std::optional<Product> of(const LeftFactor& left, const Matrix& right, Index most_entries) {
    const Context& context = left.pattern.context();
    const Index rows = left.pattern.rows();
    const Array<std::int32_t> offsets(context, rows + 1);
    const Scalar<Index> entries(context);
    const Scalar<int> longest(context);
    std::optional<Product> product;
    // Returns false if a team is too small for some row.
    const auto try_with = [&]<int Lanes>(FindColumns<Lanes> find) {
      const auto append = [&](Sequence& steps, const Array<std::int32_t>& columns) {
        for_each_team(steps, "find_columns", {rows, find.scratch_doubles}, find, left.rows(), right.pattern.argument(),
                      offsets, columns, group<ProductSize>(sum_into(entries), max_into(longest)));
      };
      run_now(context, [&](Sequence& steps) {
        steps.fill(offsets, 0);
        append(steps, Array<std::int32_t>(context, 0));
        append_scan(steps, offsets);
      });
      const Index count = entries.to_host();
      if (count > std::min<Index>(most_entries, INT32_MAX)) return true;
      if (longest.to_host() > find.capacity) return false;
      const Array<std::int32_t> columns(context, count);
      if (count > 0) run_now(context, [&](Sequence& steps) { append(steps, columns); });
      product = Product(left, right, {{right.pattern.width, offsets, columns}, Array<double>(context, count)});
      return true;
    };
    const bool has_short_rows = !context.on_gpu() || left.pattern.entries() <= most_for_small_teams * rows;
    (has_short_rows && try_with(FindColumns<4>{})) || try_with(FindColumns<32>{}) ||
        try_with(FindColumns<team_block_threads>{});
    return product;
  }

  const Matrix& result() const { return result_; }

  void append_values(Sequence& steps, const std::string& name) const {
    const auto append = [&](auto add) {
      for_each_team(steps, name, result_.pattern.rows(), add, left_.rows(),
                    group<LeftValues>(left_.values, left_.sources, left_.smoothing), right_.pattern.argument(),
                    right_.values, result_.pattern.argument(), result_.values);
    };
    const Index mean_length = right_.pattern.entries() / std::max<Index>(right_.pattern.rows(), 1);
    mean_length <= 12 && result_.pattern.rows() > few_rows ? append(AddProducts<4>{}) : append(AddProducts<32>{});
  }

 private:
  /// A team of 4 suits a left factor whose rows have up to this many entries on average.
  static constexpr Index most_for_small_teams = 24;
  /// With no more rows than this, a warp for each still leaves a GPU room.
  static constexpr Index few_rows = 8192;

  Product(LeftFactor left, Matrix right, Matrix result)
      : left_(std::move(left)), right_(std::move(right)), result_(std::move(result)) {}

  LeftFactor left_;
  Matrix right_;
  Matrix result_;
};

}  // namespace graphloop::detail::amg
