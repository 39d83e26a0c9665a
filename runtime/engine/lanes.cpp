#include "runtime/engine/lanes.h"

#include <sys/mman.h>

#include <new>

namespace lifc::engine {
namespace {

constexpr std::size_t huge_page = std::size_t{1} << 21;

/// Random reads from a larger array would spend much of their time translating small pages.
bool wants_huge_pages(std::size_t bytes) { return bytes >= 2 * huge_page; }

std::align_val_t alignment(std::size_t bytes) {
  return std::align_val_t{wants_huge_pages(bytes) ? huge_page : 64};
}

}  // namespace

void* allocate_lanes(std::size_t bytes) {
  if (!wants_huge_pages(bytes)) return ::operator new(bytes, alignment(bytes));
  const std::size_t whole_pages = round_up(bytes, huge_page);
  void* block = ::operator new(whole_pages, alignment(bytes));
  madvise(block, whole_pages, MADV_HUGEPAGE);  // Only a hint, so a refusal changes nothing.
  return block;
}

void free_lanes(void* block, std::size_t bytes) { ::operator delete(block, alignment(bytes)); }

}  // namespace lifc::engine
