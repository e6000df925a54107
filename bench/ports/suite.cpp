// Ordinary CUDA programs as a host loop, as a hand-written WHILE node and in graphloop.
#include <functional>
#include <string>

#include "port.hpp"
#include "support/programs.hpp"

namespace graphloop::bench::ports {
namespace {

using PortPointer = std::shared_ptr<Port>;

Contender contender_of(const PortPointer& port, const Work& work) {
  return {{work}, [port] { return port->check(); }, [port] { port->reset(); }};
}

void add_port(const Suite& suite, const std::string& name, const std::function<PortPointer()>& make) {
  const Case each = suite.add_case(name, make);
  for (const bool switches : {true, false}) {
    each.add(switches ? "graphloop" : "unswitched", [switches](const PortPointer& port) {
      const auto describe = [&](Sequence& steps) { port->describe(steps); };
      return contender_of(port, ProgramRun(port->context(), describe, {.steer_kernels = switches}));
    });
  }
  each.add("host_loop", [](const PortPointer& port) { return contender_of(port, [port] { port->host_loop(); }); });
  each.add("while_node", [](const PortPointer& port) { return contender_of(port, port->while_node()); });
}

void describe_ports(const Suite& suite) {
  for (const int iterations : {5, 7, 2000})
    add_port(suite, "decay_" + std::to_string(iterations), [=] { return make_decay(iterations); });
  add_port(suite, "stepping", make_stepping);
  add_port(suite, "search_small", [] { return make_search(128, false); });
  add_port(suite, "search_large", [] { return make_search(2048, true); });
  add_port(suite, "cg_small", [] { return make_cg(128); });
  add_port(suite, "cg_large", [] { return make_cg(2048); });
  // An odd number of rounds leaves the lists crossed, so graphloop pays for exchanging their contents.
  add_port(suite, "worklist_small", [] { return make_worklist(1000, 64'000'000, 1001); });
  add_port(suite, "worklist_large", [] { return make_worklist(8'000'000, 8'000'000, 31); });
  add_port(suite, "spectral_small", [] { return make_spectral(256); });
  add_port(suite, "spectral_large", [] { return make_spectral(2048); });

  const Case rebind = suite.add_case("rebind", [] { return ProgramOptions(); });
  rebind.add("graphloop", rebinding_decay);
  rebind.add("unswitched", [](const ProgramOptions& /*usual*/) { return rebinding_decay({.steer_kernels = false}); });
  add_stars(suite);
}

const Suite ports_suite("ports", describe_ports);

}  // namespace
}  // namespace graphloop::bench::ports
