#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include <graphloop/io/graph.hpp>
#include <graphloop/kernels/parallel_beam.hpp>
#include <graphloop/solvers/clustering.hpp>
#include <graphloop/solvers/haralick_texture.hpp>
#include <graphloop/solvers/osem.hpp>

#include "plain.hpp"
#include "support/programs.hpp"

namespace graphloop::bench::applications {
namespace {

template <class T, int Rank>
std::function<Values()> reader_of(const Array<T, Rank>& array) {
  return [array] {
    const auto values = array.to_host();
    return Values(values.begin(), values.end());
  };
}

Way built_once(const Context& context, const Sequence::Body& describe, const std::function<Values()>& result) {
  return {context.backend() == Backend::graph ? "graphloop" : "stream", ProgramRun(context, describe), result};
}

/// A smooth blob in each slice, well inside the circle.
std::vector<float> blob_sinograms(const ParallelBeamGeometry& geometry, int slices) {
  const Context context;
  const auto pair = parallel_beam<float>(context, geometry);
  const auto side = static_cast<int>(geometry.detectors);
  std::vector<float> blobs;
  for (int slice = 0; slice < slices; ++slice) {
    for (int y = -side / 2; y < side / 2; ++y) {
      for (int x = -side / 2; x < side / 2; ++x) {
        const double inside = std::max(0.0, 1 - std::hypot(y + 4, x - slice / 2.0) / (0.4 * side));
        blobs.push_back(static_cast<float>(inside * (2 + std::sin(x / 3.0) * std::cos(y / 5.0))));
      }
    }
  }
  const Array<float, 3> sinograms(context, pair.shape.sinogram(slices));
  Program(context, [&](Sequence& steps) {
    pair.project(steps, AngleSubset::all(context, pair.shape.angles), {context, pair.shape.image(slices), blobs},
                 sinograms);
  }).run();
  return sinograms.to_host();
}

Values values_of(const std::vector<TextureFeatures>& all) {
  Values values;
  for (const TextureFeatures& one : all) {
    values.insert(values.end(), {one.mean, one.angular_second_moment, one.contrast, one.homogeneity, one.variance,
                                 one.correlation * one.variance, one.cluster_shade, one.cluster_prominence, one.entropy,
                                 one.max_probability});
  }
  return values;
}

io::EdgeList skewed_graph() {
  constexpr unsigned nodes = 4000, edges = 90'000;
  io::EdgeList graph{.names = std::vector<std::string>(nodes)};
  std::mt19937 random;
  for (auto* ends : {&graph.sources, &graph.targets}) {
    for (unsigned edge = 0; edge < edges; ++edge) {
      ends->push_back(static_cast<std::int32_t>(nodes * std::pow(std::generate_canonical<double, 32>(random), 2)));
    }
  }
  return graph;
}

/// The sorted lists that the plain kernels read, on the device.
struct NeighbourLists {
  Array<int> offsets;
  Array<int> neighbours;

  static NeighbourLists of(const Context& context, const io::EdgeList& graph) {
    std::vector<std::vector<int>> lists(graph.names.size());
    for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
      if (graph.sources[edge] == graph.targets[edge]) continue;
      lists[static_cast<std::size_t>(graph.sources[edge])].push_back(graph.targets[edge]);
      lists[static_cast<std::size_t>(graph.targets[edge])].push_back(graph.sources[edge]);
    }
    std::vector<int> starts{0}, entries;
    for (std::vector<int>& list : lists) {
      std::ranges::sort(list);
      entries.insert(entries.end(), list.begin(), std::unique(list.begin(), list.end()));
      starts.push_back(static_cast<int>(entries.size()));
    }
    return {{context, starts.size(), starts}, {context, entries.size(), entries}};
  }

  PlainClustering writing(const Array<double>& coefficients) const {
    return {static_cast<int>(coefficients.size()), offsets.data(), neighbours.data(), coefficients.data()};
  }
};

}  // namespace

Application osem_case() {
  static constexpr int slices = 16, side = 128, angles = 180, subsets = 8, iterations = 8;
  const ParallelBeamGeometry geometry{side, even_angles(angles)};
  const std::vector<float> counts = blob_sinograms(geometry, slices);
  Application problem{1e-3};
  for (const Context& context : {Context(Backend::graph), Context(Backend::stream)}) {
    const Array<const float, 3> sinogram(context, {slices, angles, side}, counts);
    const Array<float, 3> image(context, {slices, side, side});
    const Osem<float> osem(context, parallel_beam<float>(context, geometry), {iterations, subsets});
    problem.ways.push_back(
        built_once(context, [&](Sequence& steps) { osem.append_to(steps, sinogram, image); }, reader_of(image)));
    if (context.backend() != Backend::graph) continue;
    problem.ways.push_back({"graphloop_with_setup", [=] { osem.solve(sinogram, image); }, reader_of(image)});

    const Array<float> own(context, image.size()), ratio(context, side), correction(context, side * side);
    const Array<float> sensitivity(context, subsets * side * side);
    const auto run = [=] {
      PlainOsem{slices,          side,       angles,       subsets,           iterations,
                sinogram.data(), own.data(), ratio.data(), correction.data(), sensitivity.data()}
          .run();
    };
    problem.ways.push_back({"plain", run, reader_of(own)});
  }
  return problem;
}

Application texture_case() {
  static constexpr int images = 256, side = 64;
  std::vector<std::uint8_t> pixels;
  std::mt19937 random;
  for (int row = 0; row < images * side; ++row) {
    for (int x = 0; x < side; ++x) {
      const auto stripe = static_cast<unsigned>(110 + 90 * std::sin((x + 3 * row) / (8 + row / 1024.0)));
      pixels.push_back(static_cast<std::uint8_t>(stripe + random() % 32));
    }
  }
  Application problem{1e-9};
  for (const Context& context : {Context(Backend::graph), Context(Backend::stream)}) {
    const Array<const std::uint8_t, 3> batch(context, {images, side, side}, pixels);
    const Array<TextureFeatures, 2> features(context, {images, 1});
    const HaralickTexture<std::uint8_t> texture(context);
    const auto result = [=] { return values_of(features.to_host()); };
    problem.ways.push_back(
        built_once(context, [&](Sequence& steps) { texture.append_to(steps, batch, features); }, result));
    if (context.backend() != Backend::graph) continue;
    problem.ways.push_back({"graphloop_with_setup", [=] { texture.solve(batch, features); }, result});

    const Array<unsigned> matrix(context, PlainTexture::levels * PlainTexture::levels);
    const Array<double, 2> sums(context, {images, int{PlainTexture::sums}});
    problem.ways.push_back({"plain",
                            [=] { PlainTexture{images, side, batch.data(), matrix.data(), sums.data()}.run(); },
                            reader_of(sums)});
  }
  return problem;
}

Application clustering_case(const std::optional<std::string>& data_folder) {
  const io::EdgeList graph =
      data_folder ? io::read_graph(*data_folder + "/graphs/facebook_combined.txt") : skewed_graph();
  const Index nodes = std::ssize(graph.names);
  Application problem{1e-15};
  for (const Context& context : {Context(Backend::graph), Context(Backend::stream)}) {
    const Clustering clustering(context, nodes, graph.sources, graph.targets);
    problem.ways.push_back(built_once(
        context, [&](Sequence& steps) { clustering.append_to(steps); }, reader_of(clustering.coefficients())));
    if (context.backend() != Backend::graph) continue;

    const auto latest = std::make_shared<Values>();
    const auto from_edges = [=] {
      const Clustering fresh(context, nodes, graph.sources, graph.targets);
      fresh.solve();
      *latest = fresh.coefficients().to_host();
    };
    problem.ways.push_back({"graphloop_with_setup", from_edges, [=] { return *latest; }});

    const NeighbourLists lists = NeighbourLists::of(context, graph);
    const Array<double> scanned(context, nodes), merged(context, nodes);
    problem.ways.push_back({"plain", [=] { lists.writing(scanned).run_triple_loop(); }, reader_of(scanned)});
    problem.ways.push_back({"merging", [=] { lists.writing(merged).run_merging(); }, reader_of(merged)});
    const auto plain_from_edges = [=] {
      const Array<double> coefficients(context, nodes);
      NeighbourLists::of(context, graph).writing(coefficients).run_triple_loop();
      *latest = coefficients.to_host();
    };
    problem.ways.push_back({"plain_with_setup", plain_from_edges, [=] { return *latest; }});
  }
  return problem;
}

}  // namespace graphloop::bench::applications
