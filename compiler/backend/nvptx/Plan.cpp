#include "backend/nvptx/Plan.h"
#include "backend/Copy.h"
#include "backend/Prepare.h"
#include "backend/nvptx/AllowList.h"
#include "backend/nvptx/Libdevice.h"
#include "backend/nvptx/Narrow.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/TimeProfiler.h"

using namespace llvm;

namespace ox {

static constexpr unsigned FirstWithClusters = 90;
/// PTX for one of these runs on every later GPU.
static constexpr unsigned PortableArchs[] = {80, 86, 87, 89, 90, 100, 120};

namespace {

struct Need {
  const DILocation *At;
  std::string Name;
  unsigned Low, High; ///< Values of Arch::code.

  /// No architecture's number ends in 1.
  Arch lowest() const { return {Low - (Low % 10 == 1), Low % 10 == 1}; }
};

/// What the code that is live on one architecture asks for.
struct Demands {
  std::vector<Need> Needs;
  std::string Libdevice; ///< One of the functions that it takes from there.
  const DILocation *LibdeviceAt = nullptr;

  const Need *unmetOn(Arch Target) const {
    const Need *Worst = nullptr;
    for (const Need &N : Needs)
      if ((Target.code() < N.Low || Target.code() > N.High) && (!Worst || N.Low > Worst->Low))
        Worst = &N;
    return Worst;
  }
};

class KernelPlanner {
public:
  KernelPlanner(const Kernel &K, const Options &Opts, const Links &Linked, PassRunner &Passes,
                Reporter &Diags)
      : K(K), Opts(Opts), Linked(Linked), Passes(Passes), Diags(Diags),
        Least(std::max({PortableArchs[0], K.Contract.min_compute_capability,
                        K.Contract.cluster[0] ? FirstWithClusters : 0})),
        DependsOnArch(!callsTo(*K.Entry, Marker::arch).empty()) {}

  /// Adds the kernel to its units, or returns why it is in none.
  std::string addTo(std::map<Arch, Unit> &Units, unsigned Index);

private:
  const Demands &demandsOn(Arch Target);
  bool fits(Arch Target) { return Target.Number >= Least && !demandsOn(Target).unmetOn(Target); }
  void reportUnmet(Arch Target, bool AnotherFits);

  const Kernel &K;
  const Options &Opts;
  const Links &Linked;
  PassRunner &Passes;
  Reporter &Diags;
  unsigned Least;
  bool DependsOnArch;
  std::map<Arch, Demands> Known;
};

} // namespace

const Demands &KernelPlanner::demandsOn(Arch Target) {
  const auto [Entry, IsNew] = Known.try_emplace(DependsOnArch ? Target : Arch());
  Demands &Result = Entry->second;
  if (!IsNew)
    return Result;

  Module Scratch("", K.Entry->getContext());
  Scratch.setDataLayout(K.Entry->getDataLayout());
  Function &Live = KernelCopier(Scratch, Passes).copy(K, Target.code());
  checkLowerable(Live, Diags);
  for (const Instruction *I : allOf<Instruction>(Live)) {
    if (markerOf(I) == Marker::needs) {
      const auto &Call = *cast<CallInst>(I);
      Result.Needs.push_back(
          {I->getDebugLoc(), quotedNeed(Call), constantArgument(Call, 1), constantArgument(Call, 2)});
    } else if (const Function *Callee = externalCallee(*I)) {
      Linked.checkCall(*cast<CallInst>(I), Diags);
      if (const std::optional<Arch> Built = Linked.archOf(Callee->getName()))
        Result.Needs.push_back({I->getDebugLoc(), "the PTX of '" + demangle(Callee->getName()) + "'",
                                Built->code(), Built->Specific ? Built->code() : UINT32_MAX});
    } else if (Result.Libdevice.empty()) {
      Result.Libdevice = libraryFunction(*I);
      Result.LibdeviceAt = I->getDebugLoc();
    }
  }
  return Result;
}

void KernelPlanner::reportUnmet(Arch Target, bool AnotherFits) {
  const Need *Unmet = demandsOn(Target).unmetOn(Target);
  if (!Unmet)
    return;
  const Arch Lowest = Unmet->lowest();
  if (Least < Lowest.Number)
    Diags.report(Unmet->At, {Diag::ArchLacks, Unmet->Name, Target.name(), Lowest.Number, Lowest.name()});
  else if (!AnotherFits)
    Diags.report(Unmet->At, {Diag::ArchNotChosen, Unmet->Name, Target.name(), Lowest.name()});
  else if (!Lowest.Specific)
    Diags.report(Unmet->At, {Diag::ArchTooNew, Unmet->Name, Target.name()});
}

std::string KernelPlanner::addTo(std::map<Arch, Unit> &Units, unsigned Index) {
  SmallVector<Arch> Targets;
  copy_if(Opts.Archs, std::back_inserter(Targets), [&](Arch Target) { return fits(Target); });
  for (const Arch Target : Opts.Archs)
    if (Target.Number >= Least)
      reportUnmet(Target, !Targets.empty());

  const auto *Portable = find_if(PortableArchs, [&](unsigned Number) { return fits({Number, false}); });
  const bool HasPortable = Portable != std::end(PortableArchs);
  if (HasPortable && !is_contained(Targets, Arch{*Portable, false}))
    Targets.push_back({*Portable, false});
  if (Targets.empty()) {
    if (Opts.Archs.back().Number < Least)
      reportUnmet(Opts.Archs.back(), false);
    return "no known architecture meets its contract";
  }

  for (const Arch Target : Targets)
    if (const Demands &Wants = demandsOn(Target); !Wants.Libdevice.empty() && Opts.Libdevice.empty()) {
      Diags.report(Wants.LibdeviceAt, {Diag::NoLibdevice, K.Name, Wants.Libdevice});
      return "it calls '" + Wants.Libdevice + "', and was built without the CUDA Toolkit's libdevice";
    }
  // The portable PTX, which is made anyway, then takes the launches that are not small.
  const bool Narrow =
      HasPortable && !Opts.Ptxas.empty() && !Opts.DeviceDebug &&
      all_of(Targets, [&](Arch Target) { return canBeNarrow(K, Target, {*Portable, false}); });
  for (const Arch Target : Targets) {
    Unit &Group = Units[Target];
    if (Narrow && is_contained(Opts.Archs, Target))
      Group.Narrow.push_back(Index);
    Group.Kernels.push_back(Index);
    Group.Chosen = is_contained(Opts.Archs, Target);
    Group.EmbedsPtx |= !HasPortable || Target == Arch{*Portable, false};
  }
  return "";
}

CudaPlan planCuda(const DeviceModule &Device, const Options &Opts, const Links &Linked, Reporter &Diags) {
  const TimeTraceScope Scope("ox: CUDA plan");
  CudaPlan Plan;
  PassRunner Passes;
  for (const auto &[Index, K] : enumerate(Device.Kernels))
    Plan.WhyNone.push_back(KernelPlanner(K, Opts, Linked, Passes, Diags).addTo(Plan.Units, Index));
  return Plan;
}

} // namespace ox
