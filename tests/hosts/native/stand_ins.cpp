// Abaqus's utility routines, as a Fortran caller sees them.
#include <algorithm>
#include <cstdlib>
#include <string>

namespace {

void assign(const std::string& text, char* target, std::size_t length) {
  std::fill_n(target, length, ' ');
  text.copy(target, length);
}

}  // namespace

extern "C" {

// A test that calls the UMAT in its own process sets this to zero, and XIT then only counts.
int stops_counted = -1;

void xit_() {
  if (stops_counted < 0) std::exit(3);
  ++stops_counted;
}

void getoutdir_(char* directory, int* used, std::size_t length) {
  const char* variable = std::getenv("JOB_DIRECTORY");
  const std::string path = variable != nullptr ? variable : "";
  assign(path, directory, length);
  *used = static_cast<int>(path.size());
}

// The internal number 2005 is element 5 of the instance PART-2.
void getpartinfo_(const int* internal, const int* is_element, char* name, int* label, int* error,
                  std::size_t length) {
  assign("PART-" + std::to_string(*internal / 1000), name, length);
  *label = *internal % 1000;
  *error = *is_element == 1 && *internal > 1000 ? 0 : 1;
}
}
