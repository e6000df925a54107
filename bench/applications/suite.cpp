// OSEM, texture and clustering beside their plain versions.
#include <algorithm>
#include <cmath>

#include "cases.hpp"

namespace graphloop::bench::applications {
namespace {

/// Every way is checked against the plain version, and that against graphloop.
class Comparison {
 public:
  explicit Comparison(Application application)
      : application_(std::move(application)), plain_(answer_of("plain")), graphloop_(answer_of("graphloop")) {}

  Contender contender(const std::string& name) const {
    const auto check = [this, name] {
      const auto close = [&](double expected, double actual) {
        return std::abs(expected - actual) <= application_.tolerance * std::max(1.0, std::abs(expected));
      };
      const bool is_plain = name == "plain";
      expect(std::ranges::equal(is_plain ? graphloop_ : plain_, way(name).result(), close),
             is_plain ? "the values differ from graphloop's" : "the values differ from the plain version's");
      return Counters{};
    };
    return {{way(name).run}, check};
  }

 private:
  const Way& way(const std::string& name) const {
    const auto found = std::ranges::find(application_.ways, name, &Way::name);
    if (found == application_.ways.end()) throw std::logic_error("the case has no way called " + name);
    return *found;
  }

  Values answer_of(const std::string& name) const {
    way(name).run();
    return way(name).result();
  }

  Application application_;
  Values plain_;
  Values graphloop_;
};

void describe(const Suite& suite) {
  const auto add = [&](const std::string& name, const std::function<Application()>& make,
                       std::vector<std::string> ways = {}) {
    const Case comparison = suite.add_case(name, [make] { return Comparison(make()); });
    ways.insert(ways.begin(), {"graphloop", "stream", "graphloop_with_setup", "plain"});
    for (const std::string& way : ways) {
      comparison.add(
          way, [way](const Comparison& problem) { return problem.contender(way); },
          way.starts_with("plain") ? Repetitions::few : Repetitions::usual);
    }
  };
  add("osem", osem_case);
  add("texture", texture_case);
  const std::optional<std::string> folder = suite.public_data("The public graph, for which a generated one stands in");
  add(folder ? "clustering_facebook" : "clustering_generated", [folder] { return clustering_case(folder); },
      {"plain_with_setup", "merging"});
}

const Suite applications_suite("applications", describe);

}  // namespace
}  // namespace graphloop::bench::applications
