find_package(PNG 1.6 REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(pugixml REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(graphloop_utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

graphloop_add_library(io
  src/common/csv.cpp
  src/common/file_kind.cpp
  src/common/input_file.cpp
  src/common/line_reader.cpp
  src/common/numbers.cpp
  src/common/output_file.cpp
  src/common/system.cpp
  src/graphs/edge_list.cpp
  src/graphs/graph.cpp
  src/graphs/node_ids.cpp
  src/graphs/other_formats.cpp
  src/graphs/row_splitter.cpp
  src/images/colour_map.cpp
  src/images/image.cpp
  src/images/npy.cpp
  src/images/npy_header.cpp
  src/images/ome.cpp
  src/images/png.cpp
  src/images/png_chunks.cpp
  src/images/sample_codec.cpp
  src/images/stack_description.cpp
  src/images/tiff_reader.cpp
  src/images/tiff_stream.cpp
  src/images/tiff_writer.cpp
  src/matrices/matrix.cpp
  src/matrices/matrix_market.cpp
  src/matrices/residual.cpp
  src/matrices/vector.cpp)
target_link_libraries(graphloop_io PRIVATE PNG::PNG TIFF::TIFF ZLIB::ZLIB pugixml::pugixml PkgConfig::graphloop_utf8proc)
