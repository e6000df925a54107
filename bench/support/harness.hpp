// How a suite describes its benchmarks. Each is named suite/case/contender, and all are timed and checked alike.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace graphloop::bench {

/// Does something, and waits for it to end.
using Work = std::function<void()>;
/// Numbers that are reported beside a time. "steps" is how many iterations, or the like, a run takes.
using Counters = std::map<std::string, double>;

/// One way of solving a case's problem, ready to run.
struct Contender {
  /// The fastest of these is timed.
  std::vector<Work> tunings;
  /// Looks at what a timed run has left, and calls expect().
  std::function<Counters()> check;
  /// Restores the input before every run, and is not timed.
  Work reset = [] {};
};

/// Fails the benchmark unless the condition holds.
void expect(bool condition, const std::string& otherwise);

/// `few` is for contenders whose run takes a good part of a second.
enum class Repetitions { few = 3, usual = 5 };

/// A problem and its contenders. The problem is made when the first of them is about to run, and outlives the last.
template <class Problem>
class Case;

/// Defining one at namespace scope adds it to the program.
class Suite {
 public:
  enum class Needs { gpu, nothing };
  using Describe = void (*)(const Suite&);

  Suite(std::string name, Describe describe, Needs needs = Needs::gpu);
  Suite(const Suite&) = delete;

  static const std::map<std::string, const Suite*>& all();
  bool needs_gpu() const { return needs_ == Needs::gpu; }
  void register_benchmarks() const { describe_(*this); }

  template <class Make, class Problem = std::invoke_result_t<Make>>
  Case<Problem> add_case(const std::string& name, Make make) const {
    return {name_ + "/" + name, [make] { return std::shared_ptr<Problem>(new Problem(make())); }};
  }

  /// The folder of public data. If GRAPHLOOP_TEST_DATA names none, the report says that `what` is left out.
  std::optional<std::string> public_data(const std::string& what) const;

  /// Hands part of a case's problem to the Python peers, as a file under GRAPHLOOP_BENCH_PROBLEMS if that is set.
  template <class T>
  void share(const std::string& case_name, const std::string& part, const std::vector<T>& values) const {
    share_bytes(case_name, part, std::as_bytes(std::span(values)));
  }

 private:
  void share_bytes(const std::string& case_name, const std::string& part, std::span<const std::byte> bytes) const;

  std::string name_;
  Describe describe_;
  Needs needs_;
};

/// Runs the benchmarks that are registered and match Google Benchmark's filter. Returns whether all of them passed.
bool run_benchmarks();

namespace detail {

struct AnyCase {
  std::string name;
  std::function<std::shared_ptr<void>()> make_problem;
};

void register_contender(const AnyCase& which, const std::string& name, Repetitions repetitions,
                        const std::function<Contender(const void* problem)>& prepare);

}  // namespace detail

template <class Problem>
class Case {
 public:
  Case(std::string name, std::function<std::shared_ptr<void>()> make) : case_{std::move(name), std::move(make)} {}

  /// The contender that `prepare` returns may refer to the problem.
  void add(const std::string& name, const std::function<Contender(const Problem&)>& prepare,
           Repetitions repetitions = Repetitions::usual) const {
    detail::register_contender(case_, name, repetitions, [prepare](const void* problem) {
      return prepare(*static_cast<const Problem*>(problem));
    });
  }

 private:
  detail::AnyCase case_;
};

}  // namespace graphloop::bench
