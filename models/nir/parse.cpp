#include "models/nir/parse.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "models/nir/geometry.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/hdf5/file.h"

namespace lifc::nir {
namespace {

using hdf5::Kind;
using hdf5::Object;

constexpr const char* export_again = "export the model again";

/// How edges reach a node or a nested graph: the flat names of the nodes that take and give.
struct Ports {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

using Scope = std::map<std::string, Ports>;
using Members = std::vector<std::pair<std::string, const Object*>>;

bool is_typed(const Object& group) {
  const Object* type = group.child("type");
  return type != nullptr && type->kind != Kind::group;
}

const Object* own_metadata(const Object& group, std::string_view key) {
  const Object* found = &group;
  for (const std::string_view name :
       {std::string_view("metadata"), std::string_view("lifc"), key}) {
    if (found != nullptr) found = found->child(name);
  }
  return found;
}

/// Finds the nodes in `group`. HDF5 stores a name with slashes as a group for each part.
void collect_members(const Object& group, const std::string& name, Members& members) {
  const auto is_group = [](const Object& child) { return child.kind == Kind::group; };
  const bool typed = is_typed(group);
  if (typed || group.children.empty() || !std::ranges::all_of(group.children, is_group)) {
    members.emplace_back(name, &group);
    if (!typed) return;
  }
  for (const Object& child : group.children) {
    if (!is_group(child) || (typed && (child.name == "metadata" || child.name == "nodes")))
      continue;
    collect_members(child, name + "/" + child.name, members);
  }
}

/// Returns a name as HDF5 stores it, without repeated or trailing slashes.
std::string as_stored(std::string name) {
  const auto both = [](char a, char b) { return a == '/' && b == '/'; };
  name.erase(std::unique(name.begin(), name.end(), both), name.end());
  if (name.ends_with('/')) name.pop_back();
  return name;
}

/// Counts the values that the nodes below `group` declare.
std::size_t declared_values(const Object& group) {
  std::size_t total = 0;
  for (const Object& child : group.children) {
    if (child.kind == Kind::group) {
      if (child.name != "metadata" || is_typed(child)) total += declared_values(child);
    } else {
      total += std::min(child.size(), limits::weights + 1);
    }
    if (total <= limits::weights) continue;
    throw Error(fmt::format("{} of shape {} takes the model above the limit of {} stored values",
                            quote(child.path), shape_text(child.shape), limits::weights),
                "check that the file is not damaged, or use a smaller model");
  }
  return total;
}

class Parser {
 public:
  explicit Parser(const std::filesystem::path& path) : file_(path) {}

  Contents parse() && {
    const Object& root = file_.root();
    const Object* top = root.child("node");
    if (top == nullptr && root.child("nodes") != nullptr && root.child("edges") != nullptr) {
      top = &root;  // The layout up to NIR 0.0.5.
    }
    if (top == nullptr || top->kind != Kind::group) {
      if (root.attribute("__type__") != nullptr) {
        throw Error("it is a NIR data file, not a model",
                    fmt::format("pass it with {}", option("input")));
      }
      if (root.child("layer") != nullptr) {
        throw Error("it is a NetX file, which holds integers and no float model",
                    "give it to 'lifc compile', and use the compiled directory");
      }
      throw Error("it is an HDF5 file, but holds no NIR graph (there is no group '/node')",
                  "export the network to NIR and save it with nir.write");
    }
    declared_values(*top);
    if (top == &root || type_of(*top, "node") == "NIRGraph") {
      read_graph(*top, "", 0);
    } else {
      read_node(*top, "node", type_of(*top, "node"));
    }
    read_settings(*top);
    return std::move(contents_);
  }

 private:
  std::string text(const Object& dataset) const {
    if (dataset.size() == 1) return file_.read_strings(dataset).front();
    throw Error(fmt::format("{} is not a single text", quote(dataset.path)), export_again);
  }

  double number(const Object& dataset) const {
    if (dataset.size() == 1) return file_.read_numbers(dataset).front();
    throw Error(fmt::format("{} is not a single number", quote(dataset.path)), export_again);
  }

  std::size_t count(const Object& dataset, std::size_t limit) const {
    const double value = number(dataset);
    if (value >= 1 && value <= static_cast<double>(limit) && value == std::floor(value)) {
      return static_cast<std::size_t>(value);
    }
    throw Error(
        fmt::format("{} is {}, not a whole number from 1 to {}", quote(dataset.path), value, limit),
        "correct or remove that metadata");
  }

  Tensor tensor(const Object& dataset) const {
    return {dataset.shape, file_.read_numbers(dataset)};
  }

  std::string type_of(const Object& group, const std::string& name) const {
    if (is_typed(group)) return text(*group.child("type"));
    throw Error(fmt::format("node {} has no type", quote(name)), export_again);
  }

  void read_settings(const Object& top) {
    ModelSettings& stored = contents_.stored;
    if (const Object* found = own_metadata(top, "from")) stored.source = text(*found);
    if (const Object* found = own_metadata(top, "dt")) stored.dt = number(*found);
    if (const Object* found = own_metadata(top, "reset")) stored.reset = parse_reset(text(*found));
    if (const Object* found = own_metadata(top, "fire")) {
      stored.comparison = parse_comparison(text(*found));
    }
    if (const Object* found = own_metadata(top, "u0"); found != nullptr && found->size() == 1) {
      stored.initial_potential = number(*found);
    } else if (found != nullptr && top.child("nodes") != nullptr) {
      throw Error("the graph's metadata 'u0' is not a single number",
                  "put a potential per neuron in the metadata of that node");
    }
    if (const Object* found = own_metadata(top, "floor"); found != nullptr && found->size() == 1)
      stored.floor = number(*found);
    if (const Object* found = own_metadata(top, "max-spikes"))
      stored.max_spikes = count(*found, limits::neurons);
    if (const Object* found = own_metadata(top, "steps"))
      stored.steps = count(*found, limits::steps);
    if (const Object* found = own_metadata(top, "decode")) {
      stored.decoder = parse_decoder(text(*found));
    }
    if (const Object* found = own_metadata(top, "classes"))
      stored.classes = count(*found, limits::neurons);
    stored.binning = parse_binning([&](const std::string& key) -> std::optional<std::string> {
      const Object* found = own_metadata(top, key);
      if (found == nullptr) return std::nullopt;
      return found->kind == hdf5::Kind::numbers ? fmt::format("{}", number(*found)) : text(*found);
    });
    if (const Object* found = own_metadata(top, "output")) stored.output_node = text(*found);
    const Object* metadata = top.child("metadata");
    const Object* dt = metadata == nullptr ? nullptr : metadata->child("dt");
    if (dt != nullptr && dt->kind == Kind::numbers && dt->size() == 1)
      contents_.noted_dt = number(*dt);
  }

  void read_padding_word(const Object& dataset, Node& node) const {
    const std::string word = text(dataset);
    node.same_padding = word == "same" || word == "SAME";
    if (node.same_padding || word == "valid" || word == "VALID") return;
    throw Error(fmt::format("{} has the padding {}", label(node), quote(word)),
                "use numbers, 'same' or 'valid'");
  }

  void read_node(const Object& group, const std::string& name, const std::string& type) {
    if (contents_.graph.nodes.size() == limits::populations) {
      throw Error(fmt::format("the graph is above the limit of {} nodes", limits::populations),
                  "merge small layers");
    }
    // An Identity, and a node that lifc's writer added, become ports, which checking removes.
    if (type == "Identity" || own_metadata(group, "added") != nullptr) {
      contents_.graph.nodes.push_back({name, NodeType::output});
      return;
    }
    Node node{name, parse_node_type(type, name)};
    // Before NIR 0.0.6, Linear had a bias.
    if (node.type == NodeType::linear && group.child("bias") != nullptr)
      node.type = NodeType::affine;
    const std::span<const Field> fields = fields_of(node.type);
    const auto knows = [&](std::string_view field) {
      const auto found = std::ranges::find(fields, field, &Field::name);
      return found != fields.end() && !found->is_metadata;
    };
    for (const Object& child : group.children) {
      std::string field = child.name;
      if (field == "weights" && group.child("weight") == nullptr) field = "weight";
      if (field == "padding" && child.kind == Kind::strings && is_convolution(node.type)) {
        read_padding_word(child, node);
      } else if (knows(field)) {
        node.fields[field] = tensor(child);
      } else if (child.kind != Kind::group && field != "type" && !field.ends_with("put_type")) {
        contents_.warnings.push_back(fmt::format("{} has the unknown field {}, which is ignored",
                                                 label(node), quote(field)));
      }
    }
    for (const Field& field : fields) {
      if (const Object* own = own_metadata(group, field.name); own != nullptr && field.is_metadata)
        node.fields[std::string(field.name)] = tensor(*own);
    }
    try {
      if (const Object* reset = own_metadata(group, "reset"); reset != nullptr && resets(node.type))
        node.reset = parse_reset(text(*reset));
      if (const Object* fire = own_metadata(group, "fire"); fire != nullptr && fires(node.type))
        node.comparison = parse_comparison(text(*fire));
    } catch (const Error& error) {
      throw Error(fmt::format("the metadata of {}: {}", label(node), error.what()), error.help());
    }
    if (const Object* groups = own_metadata(group, "groups");
        groups != nullptr && knows("groups")) {
      restore_groups(node, count(*groups, limits::neurons));
    }
    contents_.graph.nodes.push_back(std::move(node));
  }

  std::vector<std::string> edge_ends(const Object& graph, const std::string& prefix) const {
    const Object* edges = graph.child("edges");
    if (edges == nullptr || edges->kind == Kind::group ||
        (edges->size() > 0 && (edges->shape.size() != 2 || edges->shape[1] != 2))) {
      throw Error(fmt::format("{} has no list of edges as pairs of names", graph_label(prefix)),
                  export_again);
    }
    if (edges->size() / 2 > limits::projections - contents_.graph.edges.size()) {
      throw Error(fmt::format("the graph is above the limit of {} edges", limits::projections),
                  "merge small layers");
    }
    if (edges->kind != Kind::numbers) return file_.read_strings(*edges);
    std::vector<std::string> ends;  // Nodes were numbered before NIR 0.1.
    for (const double end : file_.read_numbers(*edges)) ends.push_back(fmt::format("{}", end));
    return ends;
  }

  static std::string graph_label(const std::string& prefix) {
    return prefix.empty() ? "the graph" : "the graph " + quote(prefix.substr(0, prefix.size() - 1));
  }

  Members members_of(const Object& graph, const std::string& prefix,
                     const std::vector<std::string>& ends) const {
    const Object* nodes = graph.child("nodes");
    if (nodes == nullptr || nodes->children.empty()) {
      throw Error(fmt::format("{} has no nodes", graph_label(prefix)), export_again);
    }
    Members members;
    for (const Object& child : nodes->children) collect_members(child, child.name, members);
    // A name that starts with a slash ends up at the root of the file.
    Members strays;
    for (const Object& child : file_.root().children) {
      if (child.name != "node" && &graph != &file_.root())
        collect_members(child, "/" + child.name, strays);
    }
    std::set<std::string> named;
    for (const std::string& end : ends) named.insert(as_stored(end));
    for (auto& stray : strays) {
      if (named.contains(stray.first)) members.push_back(std::move(stray));
    }
    return members;
  }

  void add_edge(const Scope& scope, const std::string& prefix, const Edge& edge) {
    const auto port = [&](const std::string& name, bool entering) {
      auto found = scope.find(name);
      if (found == scope.end()) found = scope.find(as_stored(name));
      const std::string where = fmt::format("the edge from {} to {} in {}", quote(edge.source),
                                            quote(edge.target), graph_label(prefix));
      if (found == scope.end()) {
        throw Error(fmt::format("{} is dangling: there is no node {}", where, quote(name)),
                    "remove the edge or correct the name; " + list_names(scope));
      }
      const auto& ports = entering ? found->second.inputs : found->second.outputs;
      if (ports.size() == 1) return ports.front();
      throw Error(fmt::format("{} is ambiguous: the graph {} has {}", where, quote(name),
                              counted(ports.size(), entering ? "Input node" : "Output node")),
                  "give it one, or name the inner node as 'outer.inner'");
    };
    contents_.graph.edges.push_back({port(edge.source, false), port(edge.target, true)});
  }

  static std::string list_names(const Scope& scope) {
    constexpr std::size_t most = 20;
    std::string names = "the nodes are";
    std::size_t listed = 0;
    for (const auto& entry : scope) {
      if (listed == most) return names + " and more";
      names += (listed++ == 0 ? " " : ", ") + quote(entry.first);
    }
    return names;
  }

  /// Adds a graph's nodes and edges. Returns its own ports, and the names that edges may use in it.
  std::pair<Ports, Scope> read_graph(const Object& graph, const std::string& prefix,
                                     std::size_t depth) {
    if (depth > limits::nesting) {
      throw Error(fmt::format("graphs are nested deeper than the limit of {}", limits::nesting),
                  "flatten the graph");
    }
    const std::vector<std::string> ends = edge_ends(graph, prefix);
    Ports own;
    Scope scope;
    for (const auto& [key, group] : members_of(graph, prefix, ends)) {
      const Object* original = own_metadata(*group, "name");
      const std::string name = prefix + (original == nullptr ? key : text(*original));
      const std::string type = type_of(*group, name);
      if (type == "NIRGraph") {
        auto [ports, inner] = read_graph(*group, name + ".", depth + 1);
        scope[key] = std::move(ports);
        for (auto& entry : inner) scope.emplace(key + "." + entry.first, std::move(entry.second));
        continue;
      }
      read_node(*group, name, type);
      scope[key] = {{name}, {name}};
      if (type == "Input") own.inputs.push_back(name);
      if (type == "Output") own.outputs.push_back(name);
      if (depth > 0 && type == "Output") inner_outputs_.push_back(name);
    }
    for (std::size_t k = 0; k < ends.size(); k += 2)
      add_edge(scope, prefix, {ends[k], ends[k + 1]});
    if (depth == 0 && !own.outputs.empty()) demote_inner_outputs();
    return {std::move(own), std::move(scope)};
  }

  /// An inner Output that nothing reads is no output of the model.
  void demote_inner_outputs() {
    std::set<std::string> unread(inner_outputs_.begin(), inner_outputs_.end());
    for (const Edge& edge : contents_.graph.edges) unread.erase(edge.source);
    for (Node& node : contents_.graph.nodes) {
      if (unread.contains(node.name)) node = {node.name, NodeType::flatten};
    }
  }

  hdf5::File file_;
  Contents contents_;
  std::vector<std::string> inner_outputs_;
};

}  // namespace

Contents parse_file(const std::filesystem::path& path) { return Parser(path).parse(); }

}  // namespace lifc::nir
