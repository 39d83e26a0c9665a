#include "runtime/base/json.h"

#include <nlohmann/json.hpp>

namespace lifc {

struct JsonWriter {
  using Tree = nlohmann::ordered_json;

  Spelling spelling;

  Tree tree(const Json& json) const { return std::visit(*this, json.value_); }
  Tree operator()(const Json::Message& message) const { return spelled(message.text, spelling); }

  Tree operator()(std::monostate /*null*/) const { return nullptr; }
  Tree operator()(const Json::List& items) const {
    Tree list = Tree::array();
    for (const Json& item : items) list.push_back(tree(item));
    return list;
  }
  Tree operator()(const Json::Object& members) const {
    Tree object = Tree::object();
    for (const auto& [key, value] : members) object[key] = tree(value);
    return object;
  }
  template <class Scalar>
  Tree operator()(const Scalar& value) const {
    return value;
  }
};

void Json::set(std::string key, Json value) {
  if (std::holds_alternative<std::monostate>(value_)) value_ = Object();
  std::get<Object>(value_).emplace_back(std::move(key), std::move(value));
}

Json::List Json::messages(const std::vector<std::string>& texts) {
  List list;
  for (const std::string& text : texts) list.emplace_back(Message{text});
  return list;
}

std::string Json::text(Spelling spelling) const {
  return JsonWriter{spelling}.tree(*this).dump(2, ' ', false,
                                               JsonWriter::Tree::error_handler_t::replace);
}

}  // namespace lifc
