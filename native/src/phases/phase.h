// The phase laws: their parameters, and the Material that runs one on a vectorized kernel.
#pragma once

#include <utility>

#include "material.h"

namespace dmnkit {

// Row-major, in Mandel notation.
struct Stiffness {
  double entries[36];
};

// Yield stress y0 + h p + (y_inf - y0) (1 - exp(-omega p)).
struct Hardening {
  double yield_stress = 0.0;
  double saturation_stress = 0.0;
  double saturation_rate = 0.0;
  double modulus = 0.0;
};

// Creep rate (1 + C exp(-c / k)) [(A q)^n + B q].
struct Creep {
  double coefficient = 0.0;
  double exponent = 1.0;
  double linear_coefficient = 0.0;
  double primary_factor = 0.0;
  double primary_strain = 1.0;
  // Whether a falling rate is averaged with the rate at the start of the step.
  bool second_order = false;
};

// `j2` is plastic, `norton` creeps, and `plastic_creep` does both. The state is p if plastic, then
// c and the last von Mises stress if creeping, then the inelastic strain without its 33 component.
struct InelasticLaw {
  double shear_modulus = 0.0;
  double bulk_modulus = 0.0;
  bool plastic = false;
  bool creeping = false;
  Hardening hardening;
  Creep creep;
};

template <typename Law>
struct PhaseKernel {
  Outcome (*update)(const Law& law, const Step& step);
  Outcome (*pull_back)(const Law& law, const Step& step, const Pullback& pullback);
};

template <typename Law>
class Phase final : public Material {
 public:
  Phase(const Law& law, const PhaseKernel<Law>& kernel, MaterialInfo info)
      : law_(law), kernel_(kernel), info_(std::move(info)) {}

  [[nodiscard]] const MaterialInfo& info() const noexcept override { return info_; }
  [[nodiscard]] Outcome update(const Step& step) const noexcept override {
    return kernel_.update(law_, step);
  }
  [[nodiscard]] Outcome pull_back(const Step& step,
                                  const Pullback& pullback) const noexcept override {
    return kernel_.pull_back(law_, step, pullback);
  }

 private:
  Law law_;
  PhaseKernel<Law> kernel_;
  MaterialInfo info_;
};

}  // namespace dmnkit
