#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/data/byte_source.h"

namespace lifc::data {

/// Whether a file that starts with these bytes is text in an 8-bit encoding, or in UTF-16 with its
/// byte order mark.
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
  void decode_buffer();
  bool append_line();

  std::unique_ptr<ByteSource> source_;
  bool started_ = false;
  /// iconv's converter, if the text needs one.
  std::shared_ptr<void> utf16_;
  std::string undecoded_;
  std::string buffer_;
  std::size_t used_ = 0;
  bool after_cr_ = false;

  std::string line_;
  std::size_t number_ = 0;
  std::size_t lines_read_ = 0;
};

}  // namespace lifc::data
