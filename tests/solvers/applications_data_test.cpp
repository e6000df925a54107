// A public sinogram, image and graphs, against what scikit-image and NetworkX compute from them.
#include <cmath>

#include <graphloop/io/graph.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/kernels/parallel_beam.hpp>
#include <graphloop/solvers/clustering.hpp>
#include <graphloop/solvers/osem.hpp>

#include "public_data.hpp"
#include "texture_features.hpp"

namespace graphloop::testing {
namespace {

class ApplicationsDataTest : public PublicDataTest {};

TEST_P(ApplicationsDataTest, OsemRecoversThePhantom) {
  const auto [format, counts] = io::read_image<float>(path("sinograms/phantom_sinogram.npy"));
  const std::vector<float> truth = io::read_image<float>(path("sinograms/phantom_truth.npy")).samples;
  const auto pair = parallel_beam<float>(context(), {format.width, even_angles(format.height)});
  const Array<float, 3> image(context(), pair.shape.image(1));
  Osem<float>(context(), pair).solve({context(), pair.shape.sinogram(1), counts}, image);
  const std::vector<float> result = image.to_host();
  double error = 0, size = 0;
  for (std::size_t pixel = 0; pixel < truth.size(); ++pixel) {
    error = std::hypot(error, result.at(pixel) - truth[pixel]);
    size = std::hypot(size, truth[pixel]);
  }
  EXPECT_LE(error / size, 0.10);
}

TEST_P(ApplicationsDataTest, TextureHasTheFeaturesOfTheReference) {
  for (Row row : table("texture.tsv")) {
    const auto [format, pixels] = io::read_image<double>(path("images/" + row.extract("file").mapped()));
    // The larger matrix is stored as a hash table.
    for (const Index levels : {256, 4096}) {
      const Array<TextureFeatures, 2> features(context(), {1, 1});
      HaralickTexture<double>(context(), {.levels = levels})
          .solve({context(), {1, format.height, format.width}, pixels}, features);
      const NamedFeatures found = by_name(features.to_host()[0]);
      for (const auto& [name, value] : row) EXPECT_NEAR(found.at(name) / std::stod(value), 1, 1e-9) << name;
    }
  }
}

TEST_P(ApplicationsDataTest, ClusteringHasTheCountsOfTheReference) {
  for (const Row& row : table("graphs.tsv")) {
    SCOPED_TRACE(row.at("file"));
    const io::EdgeList edges = io::read_graph(path("graphs/" + row.at("file")));
    const Clustering graph(context(), std::ssize(edges.names), edges.sources, edges.targets);
    graph.solve();
    EXPECT_EQ(graph.nodes(), std::stoll(row.at("nodes")));
    EXPECT_EQ(graph.edges(), std::stoll(row.at("edges")));
    EXPECT_EQ(graph.self_loops(), std::stoll(row.at("self_loops_removed")));
    EXPECT_EQ(graph.triangles().to_host(), std::stoll(row.at("triangles")));
    EXPECT_NEAR(graph.average_clustering().to_host(), std::stod(row.at("average_clustering")), 1e-12);
    EXPECT_NEAR(graph.transitivity().to_host(), std::stod(row.at("transitivity")), 1e-15);
  }
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(ApplicationsDataTest);

}  // namespace
}  // namespace graphloop::testing
