#include "runtime/data/text_lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"

namespace lifc::data {
namespace {

/// Returns the place of the low byte in UTF-16's pairs, or -1 for 8-bit text.
int utf16_low_byte(std::string_view start) {
  if (start.size() < 2) return -1;
  if (start.starts_with("\xff\xfe") || (start[0] != 0 && start[1] == 0)) return 0;
  if (start.starts_with("\xfe\xff") || (start[0] == 0 && start[1] != 0)) return 1;
  return -1;
}

/// Halves of surrogate pairs, which only names can hold, become U+FFFD.
std::string utf16_to_utf8(std::string_view bytes, int low_byte) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    unsigned unit = static_cast<unsigned char>(bytes[i + low_byte]) +
                    256U * static_cast<unsigned char>(bytes[i + 1 - low_byte]);
    if (unit >= 0xD800 && unit < 0xE000) unit = 0xFFFD;
    if (unit < 0x80) {
      text += static_cast<char>(unit);
      continue;
    }
    if (unit < 0x800) {
      text += static_cast<char>(0xC0 | unit >> 6U);
    } else {
      text += static_cast<char>(0xE0 | unit >> 12U);
      text += static_cast<char>(0x80 | (unit >> 6U & 0x3FU));
    }
    text += static_cast<char>(0x80 | (unit & 0x3FU));
  }
  return text;
}

/// Returns whether a quoted cell is open after `text`. A quote within a word, as in 5", opens none.
bool ends_within_quotes(std::string_view text, bool open) {
  for (std::size_t i = text.find('"'); i != text.npos; i = text.find('"', i + 1)) {
    open = !open && (i == 0 || std::string_view(",;|\t \"").find(text[i - 1]) != text.npos);
  }
  return open;
}

}  // namespace

bool looks_like_text(std::string_view start) {
  const int low_byte = utf16_low_byte(start);
  const std::string text = low_byte < 0 ? std::string(start) : utf16_to_utf8(start, low_byte);
  return std::ranges::none_of(text, [](unsigned char c) { return c < '\t'; });
}

TextLines::TextLines(const std::filesystem::path& path) : source_(open_bytes(path)) {}

bool TextLines::refill() {
  throw_if_interrupted();
  buffer_.resize(std::size_t{1} << 16);
  buffer_.resize(source_->read(buffer_));
  if (!std::exchange(started_, true)) low_byte_ = utf16_low_byte(buffer_);
  if (low_byte_ >= 0) {
    if (buffer_.size() % 2 != 0) fail_as_damaged(name(), "its UTF-16 text is cut short");
    buffer_ = utf16_to_utf8(buffer_, low_byte_);
  }
  used_ = 0;
  return !buffer_.empty();
}

bool TextLines::append_line() {
  bool found = false;
  while (used_ < buffer_.size() || refill()) {
    if (std::exchange(after_cr_, false) && buffer_[used_] == '\n') {
      ++used_;
      continue;
    }
    found = true;
    const auto start = buffer_.begin() + static_cast<std::ptrdiff_t>(used_);
    const auto end =
        std::find_if(start, buffer_.end(), [](char c) { return c == '\n' || c == '\r'; });
    line_.append(start, end);
    used_ = end - buffer_.begin();
    if (line_.size() > max_line_bytes) {
      throw Error(fmt::format("line {} of {} is longer than the limit of {} bytes", number_, name(),
                              max_line_bytes),
                  "put one sample on each line, or save the data as npy");
    }
    if (end != buffer_.end()) {
      after_cr_ = buffer_[used_++] == '\r';
      break;
    }
  }
  lines_read_ += found ? 1 : 0;
  return found;
}

bool TextLines::next() {
  line_.clear();
  number_ = lines_read_ + 1;
  if (!append_line()) return false;
  // Joined files have a mark in the middle, and DOS ended a file with Ctrl-Z.
  if (line_.starts_with("\xef\xbb\xbf")) line_.erase(0, 3);
  if (line_.ends_with('\x1a')) line_.pop_back();
  bool open = !line_.starts_with('#') && ends_within_quotes(line_, false);
  while (open) {
    line_ += ' ';
    const std::size_t start = line_.size();
    if (!append_line()) {
      throw Error(fmt::format("line {} of {} opens a quote that is never closed", number_, name()),
                  "close or remove the quote");
    }
    open = ends_within_quotes(std::string_view(line_).substr(start), true);
  }
  return true;
}

}  // namespace lifc::data
