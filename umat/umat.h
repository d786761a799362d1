// The UMAT behind both entry points: the Fortran shim that Abaqus compiles, and the ready-made
// library that other hosts load. Arguments have Abaqus's names and conventions.
#pragma once

#include "dmnkit.h"

extern "C" {

// Writes the job's directory, padded with blanks to kDirectoryLength characters.
using JobDirectory = void (*)(char* directory);
// Reports a fatal error and ends the analysis.
using StopAnalysis = void (*)(const char* message, int length);

// Without `job_directory` the working directory stands in. Without `stop_analysis` a fatal error is
// printed and asks for a cutback, again and again, until the host gives up.
DMNKIT_API void dmnkit_umat(double* stress, double* statev, double* ddsdde, double* sse,
                            double* spd, double* scd, const double* stran, const double* dstran,
                            const double* time, double dtime, const char* cmname, int ndi, int nshr,
                            int nstatv, const double* props, int nprops, const double* coords,
                            const double* drot, double* pnewdt, int noel, int npt, int layer,
                            int kspt, JobDirectory job_directory, StopAnalysis stop_analysis);
}

namespace dmnkit::umat {

inline constexpr int kNameLength = 80;
inline constexpr int kDirectoryLength = 256;

}  // namespace dmnkit::umat
