// An ONNX graph, ready to run. ONNX Runtime is loaded when the first one is made.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "onnx/api.h"

namespace dmnkit::onnx {

// A dense input or output in the caller's memory.
struct Tensor {
  const char* name;
  double* data;
  std::array<std::int64_t, 3> shape;  // zeros stand for axes that are not there
};

class Runtime;

class Session {
 public:
  static constexpr std::size_t kInputs = 4;
  static constexpr std::size_t kOutputs = 3;

  // `library` is the path of ONNX Runtime. If it is empty, libonnxruntime.so.1 is looked for beside
  // the kernel library and then on the system. Throws std::invalid_argument.
  Session(const std::string& model_bytes, const std::string& library);

  // Empty if the model has no such entry.
  [[nodiscard]] std::string metadata(const char* key) const;

  // Takes the inputs and then the outputs, and is safe from many threads at once.
  [[nodiscard]] bool run(const std::array<Tensor, kInputs + kOutputs>& tensors) const noexcept;

 private:
  const Runtime* runtime_;
  std::shared_ptr<void> session_;
};

}  // namespace dmnkit::onnx
