// Translates a part of a plan that needs no host into one CUDA graph.
#pragma once

#include <span>

#include "backend/recordings.hpp"

namespace graphloop::detail {

Graph build_graph(Image& image, const Recordings& recordings, std::span<const plan::Node> nodes);

}  // namespace graphloop::detail
