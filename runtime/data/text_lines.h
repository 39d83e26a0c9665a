#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/data/byte_source.h"

namespace lifc::data {

/// Whether a file that starts with these bytes is text in an 8-bit encoding or in UTF-16.
bool looks_like_text(std::string_view start);

/// Reads a text file's lines, whether they end in LF, CRLF or CR. UTF-16 becomes UTF-8, and byte
/// order marks are dropped. A line break within a quoted cell does not end the line.
class TextLines {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 26;

  explicit TextLines(const std::filesystem::path& path);

  const std::string& name() const { return source_->name(); }
  /// Moves to the next line. Returns false at the end.
  bool next();
  const std::string& text() const { return line_; }
  /// Where the line starts, counted from 1 as an editor does.
  std::size_t number() const { return number_; }

 private:
  bool refill();
  bool append_line();

  std::unique_ptr<ByteSource> source_;
  bool started_ = false;
  /// For UTF-16, the place of the low byte in each pair; otherwise -1.
  int low_byte_ = -1;
  std::string buffer_;
  std::size_t used_ = 0;
  bool after_cr_ = false;

  std::string line_;
  std::size_t number_ = 0;
  std::size_t lines_read_ = 0;
};

}  // namespace lifc::data
