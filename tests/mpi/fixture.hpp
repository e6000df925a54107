// Runs a test on every rank and each back end.
#pragma once

#include <vector>

#include <graphloop/mpi/slab.hpp>

#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {

class RanksTest : public BackendTest {
 protected:
  Context make_context() const override { return world_.make_context({.backend = GetParam()}); }

  mpi::Communicator world_{MPI_COMM_WORLD};
};

/// Layers `first` to `first + count` of a whole field, wrapping round.
template <class Real>
std::vector<Real> layers_of(const std::vector<double>& whole, Index extent, Index first, Index count) {
  const Index layer = std::ssize(whole) / extent;
  std::vector<Real> cells;
  for (Index index = first; index < first + count; ++index) {
    const auto start = whole.begin() + (index % extent + extent) % extent * layer;
    cells.insert(cells.end(), start, start + layer);
  }
  return cells;
}

/// A field with the cells that this rank owns, and NaN in its halos.
template <class Real, int Rank>
void assign_owned(const Array<Real, Rank>& field, const Subdomain& part, const std::vector<double>& whole) {
  const auto layer = static_cast<std::size_t>(std::ssize(whole) / part.extent);
  std::vector<Real> cells = layers_of<Real>(whole, part.extent, part.begin, part.owned());
  cells.insert(cells.begin(), static_cast<std::size_t>(part.before) * layer, NAN);
  cells.insert(cells.end(), static_cast<std::size_t>(part.after) * layer, NAN);
  field.assign(cells);
}

template <class Real, int Rank>
std::vector<Real> owned_cells(const Array<Real, Rank>& field, const Subdomain& part) {
  const std::vector<Real> held = field.to_host();
  const Index layer = held.empty() ? 0 : field.size() / part.held();
  return {held.begin() + part.before * layer, held.end() - part.after * layer};
}

}  // namespace graphloop::testing
