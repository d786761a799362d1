find_package(Threads REQUIRED)

add_library(
  dmnkit_core STATIC
  src/batch.cpp
  src/driver.cpp
  src/instruction_set.cpp
  src/mandel.cpp
  src/model_file.cpp
  src/phase_file.cpp
  src/step_control.cpp
  src/dmn/assembled_solver.cpp
  src/dmn/equilibrium.cpp
  src/dmn/family.cpp
  src/dmn/geometry.cpp
  src/dmn/lapack.cpp
  src/dmn/network.cpp
  src/dmn/predictor.cpp
  src/dmn/tree_solver.cpp
  src/onnx/session.cpp
  src/onnx/surrogate.cpp)
add_vectorized_sources(
  dmnkit_core
  src/dmn/condensation.cpp
  src/dmn/family_rows.cpp
  src/dmn/stored_jumps.cpp
  src/dmn/sweeps.cpp
  src/phases/elastic.cpp
  src/phases/inelastic.cpp)
target_include_directories(dmnkit_core SYSTEM PRIVATE ${JSON_INCLUDE_DIR})
target_link_libraries(dmnkit_core PUBLIC Eigen3::Eigen Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(dmnkit_core PUBLIC EIGEN_MPL2_ONLY)

add_python_module(_kernel bindings/kernel.cpp)
target_link_libraries(_kernel PRIVATE dmnkit_core)

add_python_module(_training bindings/training.cpp src/dmn/adjoint.cpp)
target_link_libraries(_training PRIVATE dmnkit_core)
