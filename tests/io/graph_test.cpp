// Edge lists, and matrices as graphs.
#include <gmock/gmock.h>

#include <graphloop/io/graph.hpp>

#include "files.hpp"

namespace graphloop::io {
namespace {

class Graphs : public FileTest {
 protected:
  static void read(const std::string& file) { read_graph(file); }
};

// The third node leads back to the first.
EdgeList triangle(const char* first, const char* second, const char* third) {
  return {{first, second, third}, {0, 1, 2}, {1, 2, 0}};
}

TEST_F(Graphs, AreTheSameInEveryLayout) {
  for (const char* text : {
           "5 7\n7 9\n9 5\n",
           "5,7\n7,9\n9,5",
           "5\t7\r\n7 9\r\n  9\t\t5\t\r\n",
           "\xEF\xBB\xBF 5; 7\n7; 9\n\n9 ;5\n",
           "5|7\n7|9\n9|5\n",
           "5,\t7\n7,\t9\n9,\t5\n",
           ",\n\"5\",\"7\"\n7,9,\n,\n9,5 # comment\n",
           "# comment\n% comment\n5 7 # one, two\n# comment\n7 9\n9 5\n",
           "5 7 0.5\n7 9 -1\n9 5 1e3\n",
           "5 7 0,5\n7 9 1\n9 5 2\n",
           "5;7;0,5\n7;9;\n9;5;2\n",
           "5\t7\t\n7\t9\tclose friend\n9\t5\tfoe\n",
           "5 7 {'weight': 1, 'colour': 'red'}\n7 9 {}\n9 5 {}\n",
           "Source,Target\n5,7\n7,9\nSource,Target\n9,5\n",
           "FromNodeId\tToNodeId\n5\t7\n7\t9\n9\t5\n",
           "citing paper,cited paper\n5,7\n7,9\n9,5\n",
           "a b weight\n5 7 1\n7 9 1\n9 5 1\n",
           ",weight,dst,src\n0,1,7,5\n1,1,9,7\n2,1,5,9\n",
           "edge,u,v\n0,5,7\n1,7,9\n2,9,5\n",
       }) {
    EXPECT_EQ(read_graph(save(text)), triangle("5", "7", "9")) << text;
    EXPECT_EQ(read_graph(save_gzipped(text)), triangle("5", "7", "9")) << text;
  }
}

TEST_F(Graphs, KeepIdsAsTheFileSpellsThem) {
  EXPECT_EQ(read_graph(save("9000000000 007\n007 -1\n-1 9000000000\n")), triangle("9000000000", "007", "-1"));
  EXPECT_EQ(read_graph(save("u v\nv w\nw u\n")), triangle("u", "v", "w"));
  EXPECT_EQ(read_graph(save("node_1,node_2\nx,y\ny,z\nz,x\n")), triangle("x", "y", "z"));
  EXPECT_EQ(read_graph(save("x y 0,5\ny z 1\nz x 2\n")), triangle("x", "y", "z"));
  EXPECT_EQ(read_graph(save("who,whom,weight\nx,y,1\ny,z,1\nz,x,1\n")), triangle("x", "y", "z"));
  EXPECT_EQ(read_graph(save("Doe, J\tRoom #5\nRoom #5\tÅs\nÅs\tDoe, J\n")), triangle("Doe, J", "Room #5", "Ås"));
  EXPECT_EQ(read_graph(save("\"a;\"\"b\",\"#c\"\n\"#c\",New York\nNew York,\"a;\"\"b\"\n")),
            triangle("a;\"b", "#c", "New York"));
}

TEST_F(Graphs, KeepSelfLoopsAndRepeatedEdges) {
  EXPECT_EQ(read_graph(save("1 1\n1 2\n1 2\n")), (EdgeList{{"1", "2"}, {0, 0, 0}, {0, 1, 1}}));
}

TEST_F(Graphs, HaveANodeForEachRowOfAMatrix) {
  const std::string banner = "%%MatrixMarket matrix coordinate real ";
  EXPECT_EQ(read_graph(save(banner + "symmetric\n4 4 3\n3 1 2.5\n2 2 1\n2 1 0\n")),
            (EdgeList{{"1", "2", "3", "4"}, {2, 0, 1}, {0, 2, 1}}));
  EXPECT_EQ(read_graph(save(banner + "general\n2 2 1\n2 1 1\n")), (EdgeList{{"1", "2"}, {1}, {0}}));
  expect_refusals(read, {{banner + "general\n2 3 0\n", ":2: the matrix is 2 x 3, but a graph's must be square"}});
}

TEST_F(Graphs, HaveOneNodeForEachWayThatUnicodeSpellsAName) {
  EXPECT_EQ(read_graph(save("Jose\u0301,Ann\nAnn,Bob\nBob,Jos\u00E9\n")), triangle("Jose\u0301", "Ann", "Bob"));
  EXPECT_EQ(read_graph(save("Jos\xE9,Ann\nAnn,x\u00B2\nx\u00B2,Jos\xE9\n")), triangle("Jos\xE9", "Ann", "x\u00B2"));
}

TEST_F(Graphs, CountCommentsThatLookLikeRowsOrReadThem) {
  const std::string file = save("# of tags\nsource,target\na,b\n# then, more\n#x,a\nb,a\n%y,b\n");
  EXPECT_EQ(read_graph(file), (EdgeList{{"a", "b"}, {0, 1}, {1, 0}, 2, 5}));
  EXPECT_EQ(read_graph(save("# of tags\nsource,target\na,#x\n#x,%y\n%y,a\n"), {.has_comments = false}),
            triangle("a", "#x", "%y"));
  EXPECT_EQ(read_graph(save("5 7\n#7 8\n7 9\n9 5\n")), triangle("5", "7", "9"));
}

TEST_F(Graphs, DoubtColumnsThatMayNotHoldIds) {
  EXPECT_THAT(read_graph(save("0,5,7\n1,7,9\n2,9,5\n3,5,8\n4,8,7\n")).doubts,
              testing::ElementsAre(testing::StartsWith("the first column counts the rows")));
  EXPECT_THAT(read_graph(save("1 0.5\n2 0.25\n")).doubts, testing::ElementsAre(testing::HasSubstr("has a fraction")));
  EXPECT_THAT(read_graph(save("0 1 7\n1 2 9\n2 3 5\n3 4 8\n4 0 7\n")).doubts, testing::IsEmpty());
}

TEST_F(Graphs, DoubtIdsThatAreNearlyAlike) {
  for (const char* text : {"Ann,bob\nbob,ann\n", "Ann,bob\nbob,ANN.\n", "ann,bob\nbob,\uFF41nn\n"})
    EXPECT_THAT(read_graph(save(text)).doubts, testing::ElementsAre(testing::HasSubstr("are two nodes"))) << text;
}

TEST_F(Graphs, RefuseOtherFormatsByName) {
  for (const auto& [text, name] : std::vector<std::pair<std::string, std::string>>{
           {"0,1,1\n1,0,1\n1,1,0\n", "an adjacency matrix"},
           {"0 2.5 3\n0 0 7\n4 0 0\n", "an adjacency matrix"},
           {",u,v,w\nu,0,1,1\nv,1,0,\nw,1,,0\n", "an adjacency matrix"},
           {"0,1,2\n0,1,1\n1,0,1\n1,1,0\n", "an adjacency matrix"},
           {"a b c\na 0 1 1\nb 1 0 1\nc 1 1 0\n", "an adjacency matrix"},
           {"1 0 0\n1 1 0\n0 1 1\n0 0 1\n0 0 0\n", "an incidence matrix"},
           {"0 0 1 2 3 4\n1 2 2 3 4 5\n", "a table with an edge in each column"},
           {"0 1 4\n1 0 2\n2 1 3\n3 2 4\n4 3 0\n", "an adjacency list"},
           {"0 1 2\n1 2\n2 3\n3\n", "an adjacency list"},
           {"0 2\n1 {}\n2 {}\n1 1\n2 {}\n", "a multiline adjacency list"},
           {"4 4\n2 3 4\n1 3\n1 2\n1\n", "a METIS file"},
           {"a\tbinds\tb\nb\tbinds\tc\n", "a SIF file"},
           {"1 pp 2\n2 pp 3\n3 pd 1\n", "a SIF file"},
           {"*Vertices 2\n1 \"a\"\n2 \"b\"\n*Edges 1\n1 2\n", "a Pajek file"},
           {"1 a\n2 b\n3 c\n#\n1 2\n2 3\n", "a TGF file"},
           {"# a\nb 1.0\nc 2.0\n# b\nc 1.0\n", "an LGL file"},
           {"graph [\nnode [\nid 0\n]\n]\n", "a GML file"},
           {"<?xml version='1.0'?>\n<graphml/>\n", "GraphML"},
           {"digraph g {\na -> b\n}\n", "a Graphviz DOT file"},
           {"('a', 'b')\n('b', 'c')\n", "JSON or Python's notation"},
           {"{\"a\": 1, \"b\": 2\n,x,y\n", "JSON or Python's notation"},
           {"p edge 3 2\ne 1 2\ne 2 3\n", "a DIMACS file"}}) {
    expect_refusals(read, {{text, ": looks like " + name}});
  }
  const std::string counts = ":1: this row could be an edge, or the numbers";
  expect_refusals(read, {{"5 4\n1 2\n2 3\n3 1\n3 5\n", counts},
                         {"3 3\n1 2\n2 3\n3 1\n", counts},
                         {"5 4\n1 2\n2 3\n3 1\n3 4\n4 1\n", counts},
                         {"3 9 4\n1 2 1\n2 9 1\n3 1 1\n3 5 1\n", counts}});
  EXPECT_EQ(read_graph(save("source target\n3 2\n1 2\n3 1\n")).sources.size(), 3);
}

TEST_F(Graphs, RefuseMalformedRows) {
  expect_refusals(read, {{"# only a comment\n", ": holds no edges"},
                         {"source,target\n", ": holds no edges"},
                         {"Results,,\n1,2,3\n", ":1: expected two node ids"},
                         {"1 2\n3\n", ":2: expected 2 columns, as on line 1, but found 1"},
                         {"1,2\n3,\n", ":2: a node id is missing"},
                         {"1,2\n\"3,4\n", ":2: a quote is not closed"},
                         {"1,2\n\"3\"4,5\n", ":2: unexpected text after a closing quote"}});
}

TEST_F(Graphs, RefuseWhatCouldBeReadTwoWays) {
  expect_refusals(read, {{"person,friend\nann,bob\nbob,cy\n", R"(:1: "person" and "friend" occur nowhere else)"},
                         {"3 3\n0 1\n1 2\n2 0\n", ":1: this row could be an edge, or the numbers of nodes"},
                         {"row,citing,cited\n0,5,7\n1,7,9\n", ":1: the header does not say which columns"},
                         {"3 3 2\n1 2 1\n2 3 1\n", ":1: this row could be an edge, or the numbers of nodes"},
                         {"e 1 2\ne 2 3\n", ":1: every row starts with \"e\""},
                         {"1 -> 2\n2 -> 3\n", ": the id \"->\" looks like part of a row"},
                         {"(1, 2)\n(1, 3)\n", ": the id \"(1\" looks like part of a row"},
                         {"1: 2\n2: 3\n", ": the id \"1:\" looks like part of a row"},
                         {"1 2,0.5\n2 3,1\n", ": the id \"1 2\" looks like part of a row"},
                         {"1 2 3\n2 3 4 5\n", ":2: expected 3 columns"},
                         {"New York Boston\nLos Angeles Boston\n", ":2: \"Boston\" is not a weight"},
                         {"ann #cats\n#cats bob\n", ":1: the name \"#cats\" would be taken for a comment"},
                         {"1 2\n2.0 3\n", R"(: the ids "2" and "2.0" could be one node or two)"},
                         {"a b,c\nc,a\xC2\xA0"
                          "b\n",
                          R"(: the ids "a b" and "a\xC2\xA0b" could be one node)"},
                         {"1 100000\n1e+05 3\n", R"(: the ids "100000" and "1e+05" could be one node or two)"},
                         {"NaN 2\n2 3\n3 1\n", R"(:1: the ids are "NaN" and "2", where other rows)"},
                         {"1,2\n2,3\n3,#REF!\n", R"(:3: the ids are "3" and "#REF!", where other rows)"},
                         {"from,to\n-,-\n1,2\n2,3\n", R"(:2: the ids are "-" and "-", where other rows)"},
                         {"1,2\n2,3\n#N/A,1\n3,4\n", R"(:3: the ids are "#N/A" and "1", where other rows)"}});
}

}  // namespace
}  // namespace graphloop::io
