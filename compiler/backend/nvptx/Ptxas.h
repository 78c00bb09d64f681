// Runs NVIDIA's assembler.
#ifndef OX_BACKEND_NVPTX_PTXAS_H
#define OX_BACKEND_NVPTX_PTXAS_H

#include "backend/nvptx/Codegen.h"
#include "core/Files.h"
#include "llvm/Support/Program.h"

namespace ox {

/// One run, in the background from its construction on.
class Assembly {
public:
  /// With `OnlyChecks`, ptxas reads the text and makes no code of it.
  Assembly(PtxModule &Ptx, const Options &Opts, bool OnlyChecks);
  Assembly(const Assembly &) = delete;
  Assembly &operator=(const Assembly &) = delete;
  ~Assembly();

  /// The cubin, or nothing. Raises the module's PTX ISA version if inline PTX turns out to need that.
  std::optional<std::string> finish();
  /// Passes on what ptxas said.
  void report(const DeviceModule &Device, Reporter &Diags) const;

private:
  void start();
  void wait();

  PtxModule &Ptx;
  const Options &Opts;
  bool OnlyChecks;
  NamelessFile Input, Output, Log;
  llvm::sys::ProcessInfo Process;
  std::string Messages;
  bool Succeeded = false;
};

} // namespace ox

#endif
