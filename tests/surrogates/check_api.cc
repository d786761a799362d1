// Compiles only if onnx/api.h agrees with ONNX Runtime's own header. ENTRIES names each entry.
#include <onnxruntime_c_api.h>

#include <cstddef>
#include <type_traits>

#include "onnx/api.h"

namespace ours = dmnkit::onnx;

// A type as a call passes it: all pointers are alike, and an enumeration is an int.
template <typename T>
using Passed =
    std::conditional_t<std::is_pointer_v<T>, void*, std::conditional_t<std::is_enum_v<T>, int, T>>;

template <typename Result, typename... Arguments>
auto passed(Result (*)(Arguments...)) -> Passed<Result> (*)(Passed<Arguments>...);

#define CHECK(name)                                                            \
  static_assert(offsetof(OrtApi, name) == ours::name::kPlace * sizeof(void*)); \
  static_assert(std::is_same_v<decltype(passed(OrtApi{}.name)),                \
                               decltype(passed(std::declval<ours::name::Function*>()))>);

ENTRIES

static_assert(offsetof(OrtApiBase, GetApi) == offsetof(ours::ApiBase, get_api));
static_assert(ours::kApiVersion <= ORT_API_VERSION);
static_assert(ours::kLogFatalOnly == ORT_LOGGING_LEVEL_FATAL);
static_assert(ours::kDoubleElements == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE);
static_assert(ours::kDeviceAllocator == OrtDeviceAllocator);
static_assert(ours::kDefaultMemory == OrtMemTypeDefault);
