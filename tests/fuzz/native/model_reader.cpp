// Any bytes as a .dmn file, or as the manifest of an .onnx file. What opens must also run.
#include <cstring>
#include <fstream>
#include <iterator>

#include "support.h"

namespace {

// A protobuf field that holds bytes.
std::string field(int number, const std::string& content) {
  std::string bytes(1, static_cast<char>((8 * number) + 2));
  std::size_t size = content.size();
  for (; size >= 128; size /= 128) bytes += static_cast<char>(128 + (size % 128));
  return bytes + static_cast<char>(size) + content;
}

// Protobuf merges what is appended, here an entry of the model's metadata.
std::string with_manifest(const std::string& manifest) {
  static std::ifstream file("bare_graph", std::ios::binary);
  static const std::string graph(std::istreambuf_iterator<char>(file), {});
  return graph + field(14, field(1, "dmnkit") + field(2, manifest));
}

}  // namespace

// A leading blank marks a manifest. Graphs are for ONNX Runtime to check, and are passed over.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  if (size > 0 && bytes.front() == '\x08') return 0;
  if (size > 0 && bytes.front() == ' ') bytes = with_manifest(bytes);

  std::vector<char> message(200);
  dmnkit_model* model = dmnkit_open(as_file(bytes.data(), bytes.size()).c_str(), nullptr,
                                    message.data(), message.size());
  if (model == nullptr) {
    check(message[0] != '\0' && std::strchr(message.data(), '\n') == nullptr,
          "a refusal is one line");
    check(std::strstr(message.data(), "json.exception") == nullptr, "a refusal is in our words");
    return 0;
  }
  Points point(model, 1);
  point.advance(1.0, {0.02, -0.005, 0.0, 0.01, 0.0, -0.01}, {}, true);
  point.advance(1e5, point.strain, {}, true);
  dmnkit_close(model);
  return 0;
}
