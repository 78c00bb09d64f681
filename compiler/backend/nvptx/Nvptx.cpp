#include "backend/nvptx/Nvptx.h"
#include "backend/nvptx/Ptxas.h"
#include <list>

using namespace llvm;

namespace ox {

/// Without ptxas nothing tells what inline PTX needs. This version has all of Hopper's instructions.
static constexpr unsigned AssumedPtxVersion = 83;

namespace {

struct Build {
  Unit Contents;
  bool IsSpare = false; ///< It is there for its PTX, and all its kernels have a chosen architecture too.
  PtxModule Ptx;
  std::optional<Assembly> Assembler;
  std::optional<std::string> Cubin;
};

/// For what checkForCuda has already said.
class Silence : public Reporter {
public:
  void report(const DILocation *, const Message &, ArrayRef<Note>) override {}
  unsigned errorCount() const override { return 0; }
  std::string variableAt(const DILocation *) override { return ""; }
};

} // namespace

CudaPlan checkForCuda(const DeviceModule &Device, const Options &Opts, Reporter &Diags) {
  if (Opts.Cuda && Opts.Races != RaceChecking::Unproven)
    return planCuda(Device, Opts, Links(*Device.IR, Opts, Diags), Diags);
  CudaPlan None;
  None.WhyNone.assign(Device.Kernels.size(), Opts.Cuda ? "it was built with --ox-check-races=unproven"
                                                       : "it was built without 'cuda' in --ox-targets");
  return None;
}

/// Waits for ptxas. Inline PTX may need more than the oldest architecture has without saying so; the portable
/// PTX would then fail to load, so that of the chosen architectures takes its place.
static void finishAssembly(std::list<Build> &Builds, const DeviceModule &Device, Reporter &Diags) {
  for (Build &Current : Builds) {
    if (!Current.Assembler)
      continue;
    Current.Cubin = Current.Assembler->finish();
    if (Current.Contents.Chosen || (!Current.Cubin && !Current.IsSpare)) {
      Current.Assembler->report(Device, Diags);
    } else if (!Current.Cubin) {
      Current.Contents.EmbedsPtx = false;
      for (Build &Other : Builds)
        Other.Contents.EmbedsPtx |= Other.Contents.Chosen;
    }
  }
}

static std::string listingOf(const std::list<Build> &Builds, const CudaCode &Code) {
  const size_t All = count(Code.WhyNone, "");
  std::string Each;
  for (const Build &B : Builds)
    if (B.Contents.Chosen && B.Contents.Kernels.size() == All)
      return B.Ptx.Text;
  for (const Build &B : Builds)
    Each += B.Ptx.Text;
  return Each;
}

CudaCode compileForCuda(const DeviceModule &Device, CudaPlan Plan, const Options &Opts, Reporter &Diags) {
  CudaCode Code;
  Code.WhyNone = std::move(Plan.WhyNone);
  if (Plan.Units.empty())
    return Code;
  Silence Repeats;
  const Links Linked(*Device.IR, Opts, Repeats);

  auto Generate = [&](const Unit &Contents, Arch Target, PtxModule &Ptx) {
    Error Failure = generatePtx(Device, Contents, Target, Opts, Linked).moveInto(Ptx);
    if (!Failure)
      return true;
    Diags.report(nullptr, {Diag::BackEndFailed, Target.name(), toString(std::move(Failure))});
    return false;
  };
  DenseSet<unsigned> WithChosenArch;
  for (const Unit &Contents : make_second_range(Plan.Units))
    if (Contents.Chosen)
      WithChosenArch.insert_range(Contents.Kernels);
  // ptxas works on one architecture while LLVM works on the next.
  std::list<Build> Builds;
  for (auto &[Target, Contents] : Plan.Units) {
    Build &New = Builds.emplace_back();
    New.Contents = std::move(Contents);
    New.IsSpare = !New.Contents.Chosen && all_of(New.Contents.Kernels, [&](unsigned Index) {
      return WithChosenArch.contains(Index);
    });
    if (!Generate(New.Contents, Target, New.Ptx))
      return Code;
    if (Opts.Ptxas.empty()) {
      New.Contents.EmbedsPtx = true;
      New.Ptx.raiseVersion(New.Ptx.HasForeignText ? AssumedPtxVersion : 0);
    } else if (New.Contents.Chosen || New.Ptx.HasForeignText) {
      New.Assembler.emplace(New.Ptx, Opts, /*OnlyChecks=*/New.IsSpare);
    }
  }
  finishAssembly(Builds, Device, Diags);
  if (Opts.Emit == Stage::PTX)
    Code.Listing = listingOf(Builds, Code);

  for (Build &B : Builds) {
    for (auto &[Symbol, Checks] : B.Ptx.Checks)
      Code.Checks[Symbol] = std::move(Checks);
    for (auto &[Symbol, Plan] : B.Ptx.Tiles)
      Code.Tiles[Symbol] = std::move(Plan);
    if (B.Cubin && B.Contents.Chosen)
      Code.Images.push_back(
          {abi::image_format::cubin, B.Ptx.Target, B.Ptx.version(), std::move(*B.Cubin), B.Contents.Kernels});
    Code.Narrow.insert_range(B.Contents.Narrow);
    if (!B.Contents.EmbedsPtx)
      continue;
    if (const unsigned Version = B.Ptx.version(); !std::exchange(B.Contents.Narrow, {}).empty()) {
      if (!Generate(B.Contents, B.Ptx.Target, B.Ptx))
        return Code;
      B.Ptx.raiseVersion(Version);
    }
    Code.Images.push_back(
        {abi::image_format::ptx, B.Ptx.Target, B.Ptx.version(), B.Ptx.Text, B.Contents.Kernels});
  }
  return Code;
}

} // namespace ox
