// Keeps what a graph of the application's needs for as long as that graph, or an instance of it, exists.
#pragma once

#include <memory>

#include <cuda_runtime_api.h>

namespace graphloop::detail {

/// Makes `graph` an owner of `thing`.
void lend(std::shared_ptr<const void> thing, cudaGraph_t graph);

/// Lets go of what destroyed graphs have given back. CUDA reports that on a thread of its own, where no memory can be
/// freed, so it waits for this call.
void release_returned_loans() noexcept;

}  // namespace graphloop::detail
