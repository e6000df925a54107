#include "cuda/loans.hpp"

#include <atomic>
#include <tuple>
#include <utility>

#include "cuda/support.hpp"

namespace graphloop::detail {
namespace {

struct Loan {
  std::shared_ptr<const void> thing;
  Loan* next = nullptr;
};

// This list has no destructor, because CUDA may still add to it while the process exits.
std::atomic<Loan*> returned_loans = nullptr;

void give_back(void* pointer) {
  auto* loan = static_cast<Loan*>(pointer);
  while (!returned_loans.compare_exchange_weak(loan->next, loan)) {
  }
}

}  // namespace

void lend(std::shared_ptr<const void> thing, cudaGraph_t graph) {
  auto loan = std::make_unique<Loan>(Loan{std::move(thing)});
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(&object, loan.get(), give_back, 1, cudaUserObjectNoDestructorSync),
        "making a graph keep its data");
  std::ignore = loan.release();
  const cudaError_t status = cudaGraphRetainUserObject(graph, object);
  succeeded(cudaUserObjectRelease(object));
  check(status, "making a graph keep its data");
}

void release_returned_loans() noexcept {
  for (std::unique_ptr<Loan> loan(returned_loans.exchange(nullptr)); loan;) loan.reset(loan->next);
}

}  // namespace graphloop::detail
