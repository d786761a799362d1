// The few entries of ONNX Runtime's C interface that we call.
//
// The runtime hands out one table of functions, which only ever grows. Its wheels hold no header,
// so each entry is declared here by its place. A test compares them with the official header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dmnkit::onnx {

inline constexpr std::uint32_t kApiVersion = 17;
inline constexpr int kLogFatalOnly = 4;
inline constexpr int kDoubleElements = 11;
inline constexpr int kDeviceAllocator = 0;
inline constexpr int kDefaultMemory = 0;

// Every object is opaque. A function that can fail returns a status, which is null on success.
using Handle = void*;

template <std::size_t Place, typename Signature>
struct Entry {
  static constexpr std::size_t kPlace = Place;
  using Function = Signature;
};

using Names = const char* const*;
using GetErrorMessage = Entry<2, const char*(Handle)>;
using CreateEnv = Entry<3, Handle(int, const char*, Handle*)>;
using DisableTelemetryEvents = Entry<6, Handle(Handle)>;
using CreateSessionFromArray = Entry<8, Handle(Handle, const void*, std::size_t, Handle, Handle*)>;
using Run = Entry<9, Handle(Handle, Handle, Names, const Handle*, std::size_t, Names, std::size_t,
                            Handle*)>;
using CreateSessionOptions = Entry<10, Handle(Handle*)>;
using DisableCpuMemArena = Entry<19, Handle(Handle)>;
using SetIntraOpNumThreads = Entry<24, Handle(Handle, int)>;
using CreateTensorWithDataAsOrtValue =
    Entry<49, Handle(Handle, void*, std::size_t, const std::int64_t*, std::size_t, int, Handle*)>;
using CreateCpuMemoryInfo = Entry<69, Handle(int, int, Handle*)>;
using AllocatorFree = Entry<76, Handle(Handle, void*)>;
using GetAllocatorWithDefaultOptions = Entry<78, Handle(Handle*)>;
using ReleaseStatus = Entry<93, void(Handle)>;
using ReleaseSession = Entry<95, void(Handle)>;
using ReleaseValue = Entry<96, void(Handle)>;
using ReleaseSessionOptions = Entry<100, void(Handle)>;
using SessionGetModelMetadata = Entry<111, Handle(Handle, Handle*)>;
using ModelMetadataLookupCustomMetadataMap =
    Entry<116, Handle(Handle, Handle, const char*, char**)>;
using ReleaseModelMetadata = Entry<118, void(Handle)>;

using AnyFunction = void (*)();

// What OrtGetApiBase returns.
struct ApiBase {
  const AnyFunction* (*get_api)(std::uint32_t version);
  const char* (*get_version_string)();
};

}  // namespace dmnkit::onnx
