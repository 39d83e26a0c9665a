#include "runtime/data/text_lines.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"

namespace lifc::data {
namespace {

bool has_utf16_mark(std::string_view start) {
  return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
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
  return has_utf16_mark(start) ||
         std::ranges::none_of(start, [](unsigned char c) { return c < '\t'; });
}

TextLines::TextLines(const std::filesystem::path& path) : source_(open_bytes(path)) {}

bool TextLines::refill() {
  throw_if_interrupted();
  buffer_.resize(std::size_t{1} << 16);
  buffer_.resize(source_->read(buffer_));
  if (!std::exchange(started_, true) && has_utf16_mark(buffer_))
    utf16_.reset(iconv_open("UTF-8", "UTF-16"), iconv_close);
  if (utf16_) decode_buffer();
  used_ = 0;
  return !buffer_.empty() || !undecoded_.empty();
}

void TextLines::decode_buffer() {
  const bool at_end = buffer_.empty();
  undecoded_ += buffer_;
  buffer_.resize(2 * undecoded_.size());
  char* from = undecoded_.data();
  char* to = buffer_.data();
  std::size_t left = undecoded_.size();
  std::size_t room = buffer_.size();
  iconv(utf16_.get(), &from, &left, &to, &room);
  // What is left may be the start of a character.
  if (left >= (at_end ? 1 : 4)) fail_as_damaged(name(), "its UTF-16 text is cut short or invalid");
  undecoded_.erase(0, undecoded_.size() - left);
  buffer_.resize(buffer_.size() - room);
}

bool TextLines::append_line() {
  bool found = false;
  while (used_ < buffer_.size() || refill()) {
    if (buffer_.empty()) continue;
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
