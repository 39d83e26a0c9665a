#include "runtime/hdf5/reader.h"

#include <fmt/format.h>
#include <lzf.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/hdf5/worker.h"

namespace lifc::hdf5 {
namespace {

constexpr std::size_t most_objects = 32 * limits::populations;
constexpr std::size_t most_aliases = limits::populations;
/// A nested graph takes two levels, and names with slashes take more.
constexpr std::size_t deepest = 4 * limits::nesting;
constexpr std::size_t longest_path = 1 << 16;
constexpr std::size_t most_text_bytes = std::size_t{1} << 26;
constexpr std::size_t most_chunk_cache_bytes = std::size_t{1} << 23;
constexpr std::size_t chunk_cache_slots = 10'007;
constexpr std::size_t streaming_metadata_bytes = std::size_t{1} << 16;
constexpr std::size_t most_open_datasets = 4;
constexpr H5Z_filter_t lzf_filter = 32000;

/// Returns whether `stored` bytes can hold `declared`. Deflate packs at most 1032 bytes into one.
bool plausible(std::size_t declared, std::size_t stored) {
  constexpr std::size_t always = std::size_t{1} << 22;
  return declared <= always || (declared - always) / 1100 <= stored;
}

/// Unpacks h5py's LZF filter, whose third parameter is the size of a chunk.
std::size_t unpack_lzf(unsigned /*flags*/, std::size_t parameter_count, const unsigned* parameters,
                       std::size_t bytes, std::size_t* buffer_bytes, void** buffer) {
  if (parameter_count < 3 || parameters[2] == 0) return 0;
  // Variable-length strings take more room in the file than h5py states.
  for (std::size_t room = parameters[2]; room < (std::size_t{1} << 32); room *= 2) {
    void* unpacked = H5allocate_memory(room, false);
    if (unpacked == nullptr) return 0;
    const unsigned size = lzf_decompress(*buffer, static_cast<unsigned>(bytes), unpacked,
                                         static_cast<unsigned>(room));
    const bool cramped = size == 0 && errno == E2BIG;
    if (size != 0) {
      std::swap(*buffer, unpacked);
      *buffer_bytes = room;
    }
    H5free_memory(unpacked);
    if (!cramped) return size;
  }
  return 0;
}

/// Returns libhdf5's most specific account of its last failure.
std::string last_failure() {
  std::string text;
  const auto note = [](unsigned depth, const H5E_error2_t* error, void* into) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(into) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &text);
  return printable(text);
}

template <class Info>
herr_t collect_name(hid_t /*owner*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

template <class Status>
Status Reader::checked(Status status) const {
  if (status < 0) throw damaged(name_, fmt::format("at {}: {}", quote(place_), last_failure()));
  return status;
}

void Reader::refuse(const std::string& fault, const std::string& help) const {
  throw Error(fmt::format("{}: {} {}", name_, quote(place_), fault), help);
}

hid_t Reader::open_file(const std::filesystem::path& path) const {
  allow_work(0);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, lzf_filter, 0, 1, "lzf", nullptr, nullptr, unpack_lzf};
  checked(H5Zregister(&lzf));
  const Handle access(checked(H5Pcreate(H5P_FILE_ACCESS)));
  // The default driver, which says more of a damaged file, cannot open one that has no name.
  if (std::filesystem::hard_link_count(path) == 0) checked(H5Pset_fapl_stdio(access));
  // Locks fail on some network file systems.
  checked(H5Pset_file_locking(access, false, true));
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0) throw damaged(name_, last_failure());
  return file;
}

Reader::Reader(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)),
      file_bytes_(std::filesystem::file_size(path)),
      file_(open_file(path)),
      access_(checked(H5Pcreate(H5P_DATASET_ACCESS))) {
  // A soft link may lead through an external one.
  const auto deny = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                       void*) { return herr_t{-1}; };
  checked(H5Pset_elink_cb(access_, deny, nullptr));
}

Object Reader::index() {
  Object root{.path = "/"};
  visit(Handle(checked(H5Oopen(file_, "/", access_))), root);
  return root;
}

void Reader::visit(hid_t id, Object& object) {
  allow_work(0);
  H5O_info_t info{};
  checked(H5Oget_info2(id, &info, H5O_INFO_BASIC));
  if (std::ranges::find(ancestors_, info.addr) != ancestors_.end()) {
    refuse("links to a group that contains it", "remove the cycle of links");
  }
  if (!seen_.insert(info.addr).second && ++aliases_ > most_aliases) {
    refuse(fmt::format("is beyond the limit of {} repeated links", most_aliases),
           "store each object once");
  }
  if (++objects_ > most_objects || ancestors_.size() > deepest || place_.size() > longest_path) {
    refuse(
        fmt::format("is beyond the limit of {} objects, {} levels of nesting or {} bytes of path",
                    most_objects, deepest, longest_path),
        "check that this is the right file");
  }

  std::vector<std::string> names;
  checked(
      H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name<H5A_info_t>, &names));
  std::ranges::sort(names);
  for (const std::string& name : names) object.attributes.push_back(read_attribute(id, name));

  if (info.type == H5O_TYPE_GROUP) {
    ancestors_.push_back(info.addr);
    visit_children(id, object);
    ancestors_.pop_back();
  } else if (info.type == H5O_TYPE_DATASET) {
    check_storage(id);
    describe(Handle(checked(H5Dget_type(id))), Handle(checked(H5Dget_space(id))), object);
  } else {
    object.kind = Kind::other;
  }
}

void Reader::visit_children(hid_t id, Object& object) {
  std::vector<std::string> names;
  checked(H5Literate(id, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name<H5L_info_t>, &names));
  std::ranges::sort(names);
  if (std::ranges::adjacent_find(names) != names.end()) {
    throw damaged(name_, fmt::format("{} lists a name twice", quote(place_)));
  }
  for (const std::string& name : names) {
    place_ = (object.path == "/" ? "" : object.path) + "/" + name;
    H5L_info_t link{};
    checked(H5Lget_info(id, name.c_str(), &link, access_));
    if (link.type != H5L_TYPE_HARD && link.type != H5L_TYPE_SOFT) {
      refuse("is an external link to another file", "copy the linked data into this file");
    }
    const Handle child(H5Oopen(id, name.c_str(), access_));
    if (child < 0 && link.type == H5L_TYPE_SOFT) {
      refuse("is a link that leads nowhere, in a cycle or to another file",
             "replace the link with the data");
    }
    visit(checked<hid_t>(child),
          object.children.emplace_back(Object{.name = name, .path = place_}));
  }
}

void Reader::describe(hid_t type, hid_t space, Object& object) const {
  const H5T_class_t type_class = checked(H5Tget_class(type));
  object.kind = type_class == H5T_STRING ? Kind::strings : Kind::numbers;
  if (type_class == H5T_FLOAT) {
    object.type = H5Tget_size(type) <= sizeof(float) ? NumberType::float32 : NumberType::float64;
  } else if (type_class == H5T_INTEGER) {
    object.type = NumberType::int64;
  } else if (type_class == H5T_ENUM) {
    object.type = H5Tget_nmembers(type) == 2 ? NumberType::boolean : NumberType::int64;
  } else if (type_class == H5T_VLEN) {
    const H5T_class_t inner = H5Tget_class(Handle(checked(H5Tget_super(type))));
    object.kind = inner == H5T_INTEGER || inner == H5T_FLOAT ? Kind::ragged : Kind::other;
  } else if (type_class != H5T_STRING) {
    object.kind = Kind::other;
  }
  std::vector<hsize_t> extents(
      static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(space))));
  checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  object.shape.assign(extents.begin(), extents.end());
  if (H5Sget_simple_extent_type(space) == H5S_NULL) object.shape.assign(1, 0);
}

template <class Read>
std::vector<std::string> Reader::read_strings(hid_t type, std::size_t size, Read read) const {
  const bool variable = checked(H5Tis_variable_str(type)) > 0;
  const std::size_t width = H5Tget_size(type);
  const auto require_room = [&](bool fits) {
    if (fits) return;
    refuse(fmt::format("holds more text than the limit of {} bytes", most_text_bytes),
           "check that this is the right file");
  };
  require_room(
      limits::product(std::array{size, width + sizeof(std::string)}, most_text_bytes).has_value());
  std::vector<std::string> values;
  if (size == 0) return values;
  if (variable) {
    std::vector<char*> pointers(size);
    checked(read(pointers.data()));
    std::size_t total = 0;
    for (char* pointer : pointers) {
      total += values.emplace_back(pointer == nullptr ? "" : pointer).size();
      H5free_memory(pointer);
      require_room(total <= most_text_bytes);
    }
    return values;
  }
  std::vector<char> bytes(size * width);
  checked(read(bytes.data()));
  const bool spaces = H5Tget_strpad(type) == H5T_STR_SPACEPAD;
  for (std::size_t i = 0; i < size; ++i) {
    const char* start = bytes.data() + i * width;
    std::string& value = values.emplace_back(start, strnlen(start, width));
    if (spaces) value.erase(value.find_last_not_of(' ') + 1);
  }
  return values;
}

Object Reader::read_attribute(hid_t owner, const std::string& name) {
  const Handle attribute(checked(H5Aopen(owner, name.c_str(), H5P_DEFAULT)));
  const Handle type(checked(H5Aget_type(attribute)));
  Object object{.name = name};
  describe(type, Handle(checked(H5Aget_space(attribute))), object);
  const auto spend = [&](std::size_t bytes) {
    attribute_bytes_ += bytes;
    if (attribute_bytes_ <= most_text_bytes) return;
    refuse(fmt::format("has attributes beyond the limit of {} bytes", most_text_bytes),
           "store large values as datasets");
  };
  spend(sizeof(Object) + name.size() + std::min(object.size(), most_text_bytes) * sizeof(double));
  if (object.kind == Kind::numbers && object.size() > 0) {
    object.numbers.resize(object.size());
    checked(H5Aread(attribute, H5T_NATIVE_DOUBLE, object.numbers.data()));
  } else if (object.kind == Kind::strings) {
    object.strings = read_strings(type, object.size(),
                                  [&](void* into) { return H5Aread(attribute, type, into); });
    for (const std::string& value : object.strings) spend(value.size());
  }
  return object;
}

void Reader::check_storage(hid_t dataset) const {
  const Handle creation(checked(H5Dget_create_plist(dataset)));
  if (checked(H5Pget_layout(creation)) == H5D_VIRTUAL) {
    refuse("is a virtual dataset, which may read other files", "store the values in this file");
  }
  if (checked(H5Pget_external_count(creation)) > 0) {
    refuse("uses external storage in another file", "store the values in this file");
  }
}

/// Returns a bound on the bytes that reading one entry of the first axis may unpack.
std::size_t Reader::check_filters_and_chunks(hid_t dataset) const {
  const Handle creation(checked(H5Dget_create_plist(dataset)));
  const int filters = checked(H5Pget_nfilters(creation));
  for (int i = 0; i < filters; ++i) {
    std::array<char, 40> name{};
    const H5Z_filter_t filter =
        checked(H5Pget_filter2(creation, static_cast<unsigned>(i), nullptr, nullptr, nullptr,
                               name.size() - 1, name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    refuse(fmt::format("is compressed with the filter {} (number {}), which lifc does not have",
                       quote(name.data()), filter),
           "save the file with gzip, lzf or no compression, or convert it with h5repack -f GZIP=4");
  }
  if (H5Pget_layout(creation) != H5D_CHUNKED) return 0;
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = checked(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data()));
  std::vector<std::size_t> chunk(extents.begin(), extents.begin() + std::min(rank, H5S_MAX_RANK));
  const std::string shape = shape_text(chunk);
  chunk.push_back(H5Tget_size(Handle(checked(H5Dget_type(dataset)))));
  const auto bytes = limits::product(chunk, limits::sample_values * sizeof(float));
  if (!bytes || !plausible(*bytes, file_bytes_)) {
    refuse(fmt::format("declares chunks of shape {}, above the limit for this file", shape),
           "save the file with smaller chunks");
  }
  Object whole;
  describe(Handle(checked(H5Dget_type(dataset))), Handle(checked(H5Dget_space(dataset))), whole);
  if (whole.shape.empty()) return *bytes;
  whole.shape.front() = chunk.front();
  return *bytes + std::min(whole.size(), limits::sample_values) * chunk.back();
}

/// Values that were never written read as zeros, so a small file could fill the memory.
void Reader::check_stored(hid_t dataset, std::size_t size) {
  const std::size_t bytes = size * H5Tget_size(Handle(checked(H5Dget_type(dataset))));
  const std::size_t stored = std::min<std::size_t>(H5Dget_storage_size(dataset), file_bytes_);
  const std::size_t total = whole_bytes_ + (read_whole_.contains(place_) ? 0 : bytes);
  if (plausible(bytes, stored) && plausible(total, file_bytes_)) {
    read_whole_.insert(place_);
    whole_bytes_ = total;
    return;
  }
  refuse(fmt::format("declares {} values, above the limit for the {} bytes that it stores", size,
                     stored),
         "the file is damaged or was not written to the end; export it again");
}

/// Returns the size of the chunks that one entry of the first axis touches. Reading along that axis
/// never returns to earlier ones, so a larger cache would only make memory grow with the file.
std::size_t Reader::chunk_cache_bytes(hid_t dataset) const {
  const Handle creation(checked(H5Dget_create_plist(dataset)));
  if (H5Pget_layout(creation) != H5D_CHUNKED) return 0;
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  std::array<hsize_t, H5S_MAX_RANK> whole{};
  checked(H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()));
  const Handle space(checked(H5Dget_space(dataset)));
  const int rank = checked(H5Sget_simple_extent_dims(space, whole.data(), nullptr));
  std::vector<std::size_t> factors{H5Tget_size(Handle(checked(H5Dget_type(dataset)))), chunk[0]};
  for (int axis = 1; axis < rank; ++axis) {
    const hsize_t extent = std::max<hsize_t>(chunk[axis], 1);
    factors.insert(factors.end(), {extent, (whole[axis] + extent - 1) / extent});
  }
  return limits::product(factors, most_chunk_cache_bytes).value_or(most_chunk_cache_bytes);
}

hid_t Reader::open_dataset(const std::string& path) {
  allow_work(0);
  place_ = path;
  for (const auto& [open_path, handle] : open_) {
    if (open_path == path) return handle;
  }
  if (open_.size() == most_open_datasets) open_.clear();
  // The cache is fixed on opening, and its size depends on the dataset: hence a first look.
  const std::size_t cache_bytes =
      chunk_cache_bytes(Handle(checked(H5Dopen2(file_, path.c_str(), access_))));
  // With a weight of 1, libhdf5 never evicts the partly filled chunks at the edge of a dataset.
  checked(H5Pset_chunk_cache(access_, chunk_cache_slots, cache_bytes, 0.0));
  return open_.emplace_back(path, Handle(checked(H5Dopen2(file_, path.c_str(), access_)))).second;
}

/// The cache would otherwise keep the index of every chunk that has been read.
void Reader::shrink_metadata_cache() const {
  H5AC_cache_config_t config{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  checked(H5Fget_mdc_config(file_, &config));
  if (config.max_size == streaming_metadata_bytes) return;
  config.set_initial_size = true;
  config.initial_size = config.min_size = config.max_size = streaming_metadata_bytes;
  checked(H5Fset_mdc_config(file_, &config));
}

std::vector<double> Reader::numbers(const std::string& path, std::optional<Rows> range,
                                    std::size_t size) {
  const hid_t dataset = open_dataset(path);
  const std::size_t unpacked = check_filters_and_chunks(dataset);
  if (!range) check_stored(dataset, size);
  allow_work(size * sizeof(double) + 2 * unpacked);
  const Handle space(checked(H5Dget_space(dataset)));
  std::array<hsize_t, H5S_MAX_RANK> count{};
  const int rank = checked(H5Sget_simple_extent_dims(space, count.data(), nullptr));
  if (range) {
    shrink_metadata_cache();
    const std::array<hsize_t, H5S_MAX_RANK> start{range->first};
    count[0] = range->count;
    checked(
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  }
  if (static_cast<std::size_t>(H5Sget_select_npoints(space)) != size) {
    throw damaged(name_, fmt::format("the shape of {} is inconsistent", quote(path)));
  }
  const Handle memory(checked(H5Screate_simple(rank, count.data(), nullptr)));
  std::vector<double> values(size);
  checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values.data()));
  return values;
}

Lists Reader::lists(const std::string& path, Rows range) {
  const hid_t dataset = open_dataset(path);
  allow_work(check_filters_and_chunks(dataset) + std::min(file_bytes_, most_text_bytes));
  shrink_metadata_cache();
  // libhdf5 converts 16-bit floats bit by bit, so the numbers stay as they are stored.
  const Handle number(checked(H5Tget_super(Handle(checked(H5Dget_type(dataset))))));
  const bool is_real = H5Tget_class(number) == H5T_FLOAT;
  Lists lists{is_real                            ? 'f'
              : H5Tget_sign(number) == H5T_SGN_2 ? 'i'
                                                 : 'u',
              H5Tget_size(number), H5Tget_order(number) == H5T_ORDER_BE};
  const Handle type(checked(H5Tvlen_create(number)));
  const Handle space(checked(H5Dget_space(dataset)));
  const hsize_t start = range.first;
  const hsize_t count = range.count;
  checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, nullptr, &count, nullptr));
  const Handle memory(checked(H5Screate_simple(1, &count, nullptr)));
  std::vector<hvl_t> found(count);
  checked(H5Dread(dataset, type, memory, space, H5P_DEFAULT, found.data()));
  for (const hvl_t& list : found) {
    lists.sizes.push_back(list.len);
    if (list.len > 0)
      lists.bytes.append(static_cast<const char*>(list.p), list.len * lists.number_bytes);
    H5free_memory(list.p);
  }
  return lists;
}

std::vector<std::string> Reader::strings(const std::string& path, std::size_t size) {
  const hid_t dataset = open_dataset(path);
  allow_work(check_filters_and_chunks(dataset) + std::min(file_bytes_, most_text_bytes));
  const Handle type(checked(H5Dget_type(dataset)));
  return read_strings(type, size, [&](void* into) {
    return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, into);
  });
}

}  // namespace lifc::hdf5
