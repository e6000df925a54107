// The column titles that people give to edge lists. Case, punctuation and a final "node" or "id" do not matter.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/text.hpp"

namespace graphloop::io {

struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
};

/// Lowers a title's case, and drops its punctuation and a final "node" or "id", so that FromNodeId becomes "from".
inline std::string normalise_title(std::string_view cell) {
  std::string title = lower_case(cell);
  std::erase_if(title, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.'; });
  for (const std::string_view suffix : {"id", "node"}) {
    if (title.ends_with(suffix)) title.resize(title.size() - suffix.size());
  }
  return title;
}

/// Whether the two cells are a common pair of titles, such as u and v, that could just as well name two nodes.
inline bool are_possible_titles(std::string_view first, std::string_view second) {
  return is_one_of(concat(normalise_title(first), "/", normalise_title(second)),
                   "u/v i/j start/end head/tail id1/id2 node1/node2 nodea/nodeb vertex1/vertex2");
}

/// Whether the cell is a title for a third column, such as "weight", which shows that the first two hold the nodes.
inline bool is_attribute_title(std::string_view cell) {
  const std::string title = normalise_title(cell);
  return title.find("weight") != std::string::npos ||
         is_one_of(title, "w value count cost distance length score rating time timestamp label type");
}

/// The columns that hold the nodes, if the row is a header beyond doubt.
inline std::optional<EdgeColumns> find_edge_columns(std::span<const std::string_view> cells) {
  const auto find = [&](std::string_view titles) {
    const auto matches = [&](std::string_view cell) { return is_one_of(normalise_title(cell), titles); };
    return static_cast<std::size_t>(std::find_if(cells.begin(), cells.end(), matches) - cells.begin());
  };
  const EdgeColumns columns{find("source src from origin"), find("target dst dest destination to")};
  if (columns.source < cells.size() && columns.target < cells.size()) return columns;
  for (std::size_t column = 2; column < cells.size(); ++column) {
    if (are_possible_titles(cells[column - 1], cells[column])) return EdgeColumns{column - 1, column};
  }
  return {};
}

}  // namespace graphloop::io
