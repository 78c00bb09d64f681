// Checked IR to PTX and cubins.
#ifndef OX_BACKEND_NVPTX_NVPTX_H
#define OX_BACKEND_NVPTX_NVPTX_H

#include "backend/Remarks.h"
#include "backend/nvptx/Plan.h"
#include "backend/nvptx/Roles.h"
#include "core/Diagnostics.h"
#include "core/Kernel.h"
#include "core/Options.h"

namespace ox {

struct CudaImage {
  abi::image_format Format;
  Arch Target;
  unsigned PtxVersion;
  std::string Bytes;
  std::vector<unsigned> Kernels; ///< Positions in DeviceModule::Kernels.
};

struct CudaCode {
  std::vector<CudaImage> Images;
  std::vector<std::string> WhyNone;        ///< For each kernel; empty if it has an image.
  llvm::DenseSet<unsigned> Narrow;         ///< The kernels whose cubins serve only small launches.
  llvm::StringMap<RemainingChecks> Checks; ///< By symbol, for the newest architecture that has the kernel.
  llvm::StringMap<Roles> Tiles;            ///< By symbol, for the kernels that have roles on sm_90a.
  std::string Listing;                     ///< The PTX, if Options::Emit asks for it.
};

/// Reports what the chosen architectures cannot do, without generating code.
CudaPlan checkForCuda(const DeviceModule &Device, const Options &Opts, Reporter &Diags);

CudaCode compileForCuda(const DeviceModule &Device, CudaPlan Plan, const Options &Opts, Reporter &Diags);

} // namespace ox

#endif
