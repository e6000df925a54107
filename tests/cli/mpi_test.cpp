// heat and poisson under mpirun, against the same command in one process.
#include <numeric>

#include <gmock/gmock.h>

#include <graphloop/io/npy.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using ::testing::HasSubstr;

class MpiCommandTest : public BackendCommandTest {
 protected:
  /// Every rank runs `script` in a shell, with the command as its arguments.
  Finished on_ranks(int ranks, Words arguments, const std::string& script = "exec \"$@\"") const {
    arguments.insert(arguments.end(), {"--mpi", "--json"});
    // Open MPI otherwise refuses root and more ranks than cores, and looks for networks.
    return graphloop(on_backend(arguments), {"env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                                             "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_btl=self,vader",
                                             "OMPI_MCA_mpi_yield_when_idle=1", "timeout", "300", "mpiexec", "-n",
                                             std::to_string(ranks), "sh", "-c", script, "sh"});
  }

  void expect_same_as_alone(int ranks, Words arguments, const Words& more, const Words& keys, int status = 0) {
    SCOPED_TRACE(::testing::PrintToString(arguments));
    arguments.insert(arguments.end(), {"-o", "alone.npy"});
    const nlohmann::json alone = result(arguments, status);
    arguments.back() = "shared.npy";
    arguments.insert(arguments.end(), more.begin(), more.end());
    const Finished shared = on_ranks(ranks, arguments);
    ASSERT_EQ(shared.status, status) << shared.err;
    const nlohmann::json json = shared.json();
    EXPECT_EQ(json["ranks"], ranks);
    EXPECT_EQ(json["iterations"], alone["iterations"]);
    EXPECT_EQ(json["stop_reason"], alone["stop_reason"]);
    for (const std::string& key : keys)
      EXPECT_NEAR(json[key].get<double>(), alone[key].get<double>(), 1e-12 * std::abs(alone[key].get<double>())) << key;
    EXPECT_TRUE(load("shared.npy") == load("alone.npy"));
  }

  void save_ramp(const std::string& name, const io::Shape& shape) const {
    std::vector<double> values(
        static_cast<std::size_t>(std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{})));
    for (std::size_t cell = 0; cell < values.size(); ++cell) values[cell] = static_cast<double>(1 + cell * cell % 97);
    io::write_npy(path(name), shape, values);
  }
};
GRAPHLOOP_TEST_ON(MpiCommandTest, Backend::graph, Backend::host);

TEST_P(MpiCommandTest, HeatWritesTheSameFilesAsOneProcess) {
  const Words keys{"mean", "min", "max"};
  save_ramp("in.npy", {7, 4, 5});
  std::string bytes = load("in.npy");
  save("fortran.npy", bytes.replace(bytes.find("False"), 5, "True "));
  expect_same_as_alone(1, {"heat", "--size", "20x31", "--boundary", "periodic"}, {}, keys);
  expect_same_as_alone(3, {"heat", "--size", "2x31", "--steps", "7", "--precision", "float"}, {}, keys);
  expect_same_as_alone(3, {"heat", "fortran.npy", "--steps", "9", "--boundary", "reflect"}, {"--halo", "1"}, keys);
  expect_same_as_alone(2, {"heat", "in.npy", "--steps", "9", "--boundary", "periodic", "--snapshot-every", "4"},
                       {"--halo", "3"}, keys);
  EXPECT_TRUE(load("shared_8.npy") == load("alone_8.npy"));
  EXPECT_TRUE(exists("shared_8.npy"));
}

TEST_P(MpiCommandTest, PoissonWritesTheSameFileAsOneProcess) {
  save_ramp("f.npy", {8, 5, 6});
  expect_same_as_alone(3, {"poisson", "--method", "jacobi", "--size", "17x12"}, {"--halo", "4"},
                       {"relative_residual", "max_error"});
  expect_same_as_alone(2, {"poisson", "--method", "jacobi", "--rhs", "f.npy", "--max-iterations", "45"}, {},
                       {"relative_residual"}, 1);
}

TEST_P(MpiCommandTest, BadUsageIsReportedOnce) {
  const Finished refused = on_ranks(2, {"heat", "--rate", "0.3"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("stability limit"));
  EXPECT_EQ(refused.err.find("stability limit"), refused.err.rfind("stability limit"));
  EXPECT_THAT(on_ranks(1, {"poisson", "--method", "multigrid"}).err, HasSubstr("use --method jacobi"));
  EXPECT_THAT(on_ranks(1, {"heat", "-o", "u.png"}).err, HasSubstr("not an .npy file"));
  expect_refusal({"heat", "--halo", "2"}, "--mpi");
}

TEST_P(MpiCommandTest, AnErrorOnOneRankEndsAllAndWritesNothing) {
  io::write_npy(path("in.npy"), {6, 1}, std::vector<double>{1, 2, 3, 4, 5, NAN});
  const Finished refused = on_ranks(2, {"heat", "in.npy", "--halo", "1", "-o", "u.npy"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("rank 1: in.npy: the value at [5, 0] is NaN"));
  EXPECT_FALSE(exists("u.npy"));
}

TEST_P(MpiCommandTest, AnInterruptOnOneRankStopsAllAndKeepsTheFieldSoFar) {
  const std::string script =
      "[ \"$OMPI_COMM_WORLD_RANK\" = 1 ] && (until [ -e u_00000020000.npy ]; do sleep 0.1; done; kill -INT $$) & exec "
      "\"$@\"";
  const Finished stopped = on_ranks(
      2, {"heat", "--size", "9x9", "--rate", "1e-5", "--steps", "1e10", "--snapshot-every", "20000", "-o", "u.npy"},
      script);
  ASSERT_EQ(stopped.status, 130) << stopped.err;
  const nlohmann::json json = stopped.json();
  EXPECT_EQ(json["stop_reason"], "cancelled");
  result({"heat", "--size", "9x9", "--rate", "1e-5", "--steps", json["iterations"].dump(), "-o", "counted.npy"});
  EXPECT_TRUE(load("u.npy") == load("counted.npy"));
}

}  // namespace
}  // namespace graphloop::testing
