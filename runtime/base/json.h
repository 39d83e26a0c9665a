#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/base/option.h"

namespace lifc {

/// A value to print as JSON. It keeps the heavy JSON library within one source file.
class Json {
 public:
  using List = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;

  /// Text that may mention options.
  struct Message {
    std::string text;
  };

  Json() = default;
  Json(Message message) : value_(std::move(message)) {}
  Json(std::initializer_list<Object::value_type> members) : value_(Object(members)) {}
  explicit Json(Object&& members) : value_(std::move(members)) {}
  Json(bool value) : value_(value) {}
  template <std::integral T>
  Json(T value) : value_(static_cast<std::int64_t>(value)) {}
  Json(double value) : value_(value) {}
  Json(const char* text) : value_(std::string(text)) {}
  Json(std::string_view text) : value_(std::string(text)) {}
  Json(const std::string& text) : value_(text) {}
  template <class T>
  Json(const std::vector<T>& items) : value_(List(items.begin(), items.end())) {}
  template <class T>
  Json(const std::optional<T>& item) {
    if (item) *this = Json(*item);
  }

  /// Adds a member to an object, or makes one of null.
  void set(std::string key, Json value);

  std::string text(Spelling spelling = Spelling::flag) const;

  static List messages(const std::vector<std::string>& texts);

 private:
  friend struct JsonWriter;
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Message, List, Object>
      value_;
};

}  // namespace lifc
