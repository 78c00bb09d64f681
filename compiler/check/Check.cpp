#include "check/Check.h"
#include "check/Accesses.h"
#include "check/AllowList.h"
#include "check/Definedness.h"
#include "check/Flatten.h"
#include "check/Library.h"
#include "check/Lower.h"
#include "check/Ownership.h"
#include "check/Precondition.h"
#include "check/Provenance.h"
#include "check/Regions.h"
#include "check/Seals.h"
#include "check/Tables.h"
#include "check/Tiles.h"
#include "check/prove/Prover.h"
#include "core/Files.h"
#include "llvm/IR/Constants.h"
#include "llvm/ProfileData/InstrProf.h"
#include "llvm/Support/TimeProfiler.h"

using namespace llvm;

namespace ox {

static void prepare(Module &M, PassRunner &Passes) {
  for (GlobalVariable &Global : make_early_inc_range(M.globals())) {
    if (Global.hasAppendingLinkage()) {
      Global.eraseFromParent();
    } else if (isDeviceConstant(&Global) && !Global.getName().starts_with(getInstrProfNameVarPrefix())) {
      makeDefined(Global);
      Global.setLinkage(GlobalValue::PrivateLinkage);
      Global.setComdat(nullptr);
      Global.setSection("");
      Global.setThreadLocal(false);
    }
  }
  for (GlobalAlias &Alias : make_early_inc_range(M.aliases())) {
    Alias.replaceAllUsesWith(Alias.getAliasee());
    Alias.eraseFromParent();
  }
  for (Function &F : M)
    if (!F.isDeclaration())
      adaptLibraryCalls(F);
  // LLVM folds a load beyond the end of a constant to poison, unless it thinks the contents unknown.
  for (GlobalVariable &Global : M.globals())
    Global.setExternallyInitialized(isDeviceConstant(&Global));
  for (Function &F : M) {
    refuseHugeValues(F);
    makeDefined(F);
    if (!F.isDeclaration())
      simplify(F, Passes, "mem2reg,instsimplify,simplifycfg");
  }
}

static void check(Kernel &K, const DeviceModule &Device, const Options &Opts, PassRunner &Passes,
                  Reporter &Diags, std::string &Report) {
  const TimeTraceScope Scope("ox: checks", K.Name);
  // Each step relies on those before it.
  const unsigned Errors = Diags.errorCount();
  const auto Failed = [&] { return Diags.errorCount() != Errors; };
  flatten(K, Device, Passes, Diags);
  if (Failed())
    return;
  lowerTileMarkers(K, Diags);
  checkAllowList(K, Diags);
  if (Failed())
    return;
  checkSeals(K, Device.Sealed, Diags);
  if (Failed())
    return;
  checkTables(K, Diags);
  resolveRegions(K, Diags);
  if (Failed())
    return;
  checkTileRules(K, Diags);
  if (Failed())
    return;
  checkOwnership(K, Diags);
  extractPrecondition(K, Passes, Diags);
  checkAccesses(K, Diags);
  if (Failed())
    return;
  addElementChecks(K);
  if (K.Tiles)
    Report += "kernel '" + K.Name + "': a Tile kernel, which has no race by construction\n";
  else if (Opts.Races != RaceChecking::Unproven)
    Report += proveKernel(K, Passes, Diags);
  lowerChecked(K);
}

/// Drops what was inlined. An address of the host that a kernel only compares becomes a number.
static void removeHostGlobals(DeviceModule &Device, PassRunner &Passes) {
  SmallPtrSet<const GlobalValue *, 8> Kept;
  for (const Kernel &K : Device.Kernels)
    Kept.insert_range(std::array{K.Entry, Device.IR->getFunction(K.preconditionSymbol())});
  for (Function &F : *Device.IR)
    if (!Kept.contains(&F) && !F.isDeclaration()) {
      F.deleteBody();
      F.setComdat(nullptr);
    }

  uint64_t Number = 0;
  for (GlobalValue &Global : Device.IR->global_values()) {
    if (isDeviceConstant(&Global)) {
      cast<GlobalVariable>(Global).setExternallyInitialized(false);
    } else if (!Kept.contains(&Global)) {
      Constant *Stand = ConstantExpr::getIntToPtr(
          ConstantInt::get(Type::getInt64Ty(Global.getContext()), ++Number), Global.getType());
      Global.replaceUsesWithIf(Stand, [](const Use &Each) {
        const auto *Call = dyn_cast<CallBase>(Each.getUser());
        return !Call || !Call->isCallee(&Each);
      });
      if (auto *Variable = dyn_cast<GlobalVariable>(&Global)) {
        Variable->setInitializer(nullptr);
        Variable->setLinkage(GlobalValue::ExternalLinkage);
        Variable->setComdat(nullptr);
      }
    }
  }
  Device.IR->setModuleInlineAsm("");
  Passes.run(*Device.IR, "globaldce");
}

void checkKernels(DeviceModule &Device, const Options &Opts, Reporter &Diags) {
  PassRunner Passes;
  prepare(*Device.IR, Passes);
  std::string Report;
  for (Kernel &K : Device.Kernels)
    check(K, Device, Opts, Passes, Diags, Report);
  if (!Opts.ReportPath.empty())
    if (Error Failure = writeFile(Opts.ReportPath, Report))
      Diags.report(nullptr, {Diag::Failure, "cannot write " + toString(std::move(Failure))});
  if (Diags.errorCount() == 0)
    removeHostGlobals(Device, Passes);
}

} // namespace ox
