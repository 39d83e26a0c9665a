
#include <cstdint>
#include <stdexcept>

#include "runtime/base/error.h"
#include "runtime/base/fork_safe_mutex.h"
#include "runtime/base/text.h"
#include "runtime/hdf5/file.h"
#include "runtime/hdf5/handle.h"

namespace lifc::hdf5 {
namespace {

struct Failed {};

template <class Status>
Status checked(Status status) {
  if (status < 0) throw Failed{};
  return status;
}

/// Returns the type that h5py would choose.
Handle stored_type(const Object& object) {
  if (object.kind == Kind::strings) {
    Handle type(checked(H5Tcopy(H5T_C_S1)));
    checked(H5Tset_size(type, H5T_VARIABLE));
    checked(H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
  }
  if (object.type == NumberType::boolean) {
    Handle type(checked(H5Tenum_create(H5T_NATIVE_INT8)));
    const std::int8_t no = 0;
    const std::int8_t yes = 1;
    checked(H5Tenum_insert(type, "FALSE", &no));
    checked(H5Tenum_insert(type, "TRUE", &yes));
    return type;
  }
  if (object.type == NumberType::int64) return Handle(checked(H5Tcopy(H5T_STD_I64LE)));
  return Handle(
      checked(H5Tcopy(object.type == NumberType::float32 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE)));
}

Handle space_of(const Object& object) {
  const std::vector<hsize_t> extents(object.shape.begin(), object.shape.end());
  return Handle(
      checked(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr)));
}

/// Calls put(type in memory, values).
template <class Put>
void put_values(const Object& object, hid_t type, Put put) {
  const bool is_text = object.kind == Kind::strings;
  if ((is_text ? object.strings.size() : object.numbers.size()) != object.size()) {
    throw std::invalid_argument("the values of " + quote(object.name) + " do not fill its shape");
  }
  if (object.size() == 0) return;
  if (is_text) {
    std::vector<const char*> pointers;
    pointers.reserve(object.strings.size());
    for (const std::string& value : object.strings) pointers.push_back(value.c_str());
    checked(put(type, pointers.data()));
  } else if (object.type == NumberType::boolean) {
    std::vector<std::int8_t> flags;
    flags.reserve(object.numbers.size());
    for (const double value : object.numbers) flags.push_back(value != 0 ? 1 : 0);
    checked(put(type, flags.data()));
  } else {
    checked(put(H5T_NATIVE_DOUBLE, object.numbers.data()));
  }
}

Handle without_timestamps(hid_t list_class) {
  Handle list(checked(H5Pcreate(list_class)));
  checked(H5Pset_obj_track_times(list, false));
  return list;
}

void put_content(hid_t id, const Object& object) {
  for (const Object& attribute : object.attributes) {
    const Handle type = stored_type(attribute);
    const Handle made(checked(H5Acreate2(id, attribute.name.c_str(), type, space_of(attribute),
                                         H5P_DEFAULT, H5P_DEFAULT)));
    put_values(attribute, type, [&](hid_t in_memory, const void* values) {
      return H5Awrite(made, in_memory, values);
    });
  }
  for (const Object& child : object.children) {
    const char* name = child.name.c_str();
    if (child.kind == Kind::group) {
      put_content(Handle(checked(H5Gcreate2(id, name, H5P_DEFAULT,
                                            without_timestamps(H5P_GROUP_CREATE), H5P_DEFAULT))),
                  child);
      continue;
    }
    const Handle type = stored_type(child);
    const Handle made(checked(H5Dcreate2(id, name, type, space_of(child), H5P_DEFAULT,
                                         without_timestamps(H5P_DATASET_CREATE), H5P_DEFAULT)));
    put_values(child, type, [&](hid_t in_memory, const void* values) {
      return H5Dwrite(made, in_memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    });
    put_content(made, child);
  }
}

/// Builds the file in memory, because libhdf5 does not recover from a full disk.
std::string file_image(const Object& root) {
  // This is the process's only use of libhdf5, and no reader may inherit it in mid-call.
  static ForkSafeMutex mutex;
  const std::scoped_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle access(checked(H5Pcreate(H5P_FILE_ACCESS)));
  checked(H5Pset_fapl_core(access, std::size_t{1} << 20, false));
  // The driver first tries to open its name on disk, so this is one that cannot exist.
  const Handle file(checked(
      H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, without_timestamps(H5P_FILE_CREATE), access)));
  put_content(Handle(checked(H5Gopen2(file, "/", H5P_DEFAULT))), root);
  checked(H5Fflush(file, H5F_SCOPE_LOCAL));
  std::string image(static_cast<std::size_t>(checked(H5Fget_file_image(file, nullptr, 0))), '\0');
  checked(H5Fget_file_image(file, image.data(), image.size()));
  return image;
}

}  // namespace

std::string file_bytes(const Object& root) try { return file_image(root); } catch (const Failed&) {
  throw Error("cannot build the HDF5 file",
              "check that names are distinct and not empty, and that memory is free");
}

}  // namespace lifc::hdf5
