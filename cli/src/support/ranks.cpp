// The ranks of MPI_COMM_WORLD as the command's processes: their slabs of an .npy file, and how they end.
#include <filesystem>
#include <thread>

#include <graphloop/error.hpp>
#include <graphloop/io/file_kind.hpp>
#include <graphloop/mpi/slab.hpp>
#include <graphloop/mpi/slab_files.hpp>

#include "problems/field.hpp"
#include "support/processes.hpp"
#include "support/stopwatch.hpp"

namespace graphloop::cli {
namespace {

// A rank that has failed waits this long to see whether all have, as they do for bad usage.
constexpr double seconds_to_fail_together = 3;

/// This communicator carries nothing but the news of a failure, so that news cannot be taken for a step of the work.
MPI_Comm failures = MPI_COMM_NULL;

class Ranks final : public Processes {
 public:
  explicit Ranks(const std::optional<Index>& halo) : halo_(halo) {}

  bool leads() const override { return world_.rank() == 0; }
  Record fields() const override { return {{"ranks", Index{world_.size()}}}; }
  Context context(Backend backend) const override { return world_.make_context({.backend = backend}); }

  Subdomain split(Index extent, int halo, bool periodic) const override {
    return mpi::slab(world_, extent, {.halo = static_cast<int>(halo_.value_or(halo)), .periodic = periodic});
  }

  double combine(Combination how, double value) const override {
    world_.combine<double>(how, {&value, 1});
    return value;
  }

  Report run(Program& program, const Monitor& monitor) const override { return world_.run(program, monitor); }

  io::ImageFormat open(const std::string& path, io::Palette /*palette*/, const std::vector<Index>& wanted,
                       AnyValues /*values*/) const override {
    if (io::identify(path) != io::FileKind::npy)
      throw io::InputError(path, "is not an .npy file, which is all that --mpi reads");
    const std::vector<Index> size = io::read_npy_header(path).shape;
    check_size(path, size, wanted);
    return {.array_shape = size};
  }

  void read(const std::string& path, const Subdomain& part, AnyValues values) const override {
    std::visit([&]<class Real>(std::vector<Real>* held) { *held = mpi::read_slab<Real>(world_, path, part); }, values);
  }

  void check_output(const std::string& path, const io::ImageFormat& format) const override {
    if (std::filesystem::path(path).extension() != ".npy")
      throw io::InputError(path, "is not an .npy file, which is all that --mpi writes");
    Processes::check_output(path, format);
  }

  void write(const std::string& path, const io::ImageFormat& format, const Subdomain& part, io::Values owned,
             const std::optional<io::ColourRange>& /*colours*/) const override {
    mpi::write_slab(world_, path, format.array_shape, part, owned);
  }

 private:
  mpi::Communicator world_{MPI_COMM_WORLD};
  std::optional<Index> halo_;
};

bool all_ranks_failed() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(failures, &request);
  int done = 0;
  for (const Stopwatch stopwatch; done == 0 && stopwatch.seconds() < seconds_to_fail_together;
       std::this_thread::yield()) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  return done != 0;
}

}  // namespace

std::unique_ptr<Processes> join_processes(const MpiArguments& arguments) {
  if (!arguments.enabled) {
    if (arguments.halo) throw UsageError("--halo is for --mpi");
    return std::make_unique<Processes>();
  }
  // The host back end may have threads, which never call MPI.
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_dup(MPI_COMM_WORLD, &failures);
  return std::make_unique<Ranks>(arguments.halo);
}

void leave_processes(ExitStatus status, const std::optional<std::string>& error) {
  int rank = 0;
  if (failures != MPI_COMM_NULL) {
    MPI_Comm_rank(failures, &rank);
    if (error && !all_ranks_failed()) {
      print_error(text("rank ", rank, ": ", *error));
      MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
    }
  }
  if (error && rank == 0) print_error(*error);
  if (failures != MPI_COMM_NULL) MPI_Finalize();
}

}  // namespace graphloop::cli
