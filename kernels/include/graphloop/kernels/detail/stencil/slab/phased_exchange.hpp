// An exchange of halos in parts, so that a stencil can take steps between them.
#pragma once

#include <cstddef>
#include <functional>
#include <variant>

#include <graphloop/kernels/subdomain.hpp>

namespace graphloop::detail {

/// The layers of an array of any type, as bytes.
using LayerBytes = std::variant<Array<std::byte, 2>, Array<std::byte, 3>>;

template <class T, int Rank>
LayerBytes bytes_of(const Array<T, Rank>& field) {
  if constexpr (Rank == 1) {
    return bytes_of(field.reshape({field.size(), 1}));
  } else {
    return field.template reinterpret<std::byte>();
  }
}

inline LayerBytes bytes_of(const AnyField& any) {
  return std::visit([](const auto& field) { return bytes_of(field); }, any);
}

/// The exchange of one field's halos, in parts. Only `trade` waits for other processes, and it does not use the field.
struct ExchangePhases {
  void append_all(Sequence& steps, const LayerBytes& field) const {
    pack(steps, field);
    trade(steps);
    unpack(steps);
  }

  /// Takes the layers to send from `source`, which is the field or an array that begins and ends as the field does.
  std::function<void(Sequence&, const LayerBytes& source)> pack;
  Sequence::Body trade;
  Sequence::Body unpack;
};

/// What mpi::slab puts in Subdomain::exchange. An application may replace that, and its own is then used throughout.
struct PhasedExchange {
  void operator()(Sequence& steps, const AnyField& field) const {
    const LayerBytes bytes = bytes_of(field);
    phases_of(bytes).append_all(steps, bytes);
  }

  std::function<ExchangePhases(const LayerBytes& field)> phases_of;
};

}  // namespace graphloop::detail
