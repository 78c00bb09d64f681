#include "backend/nvptx/Codegen.h"
#include "backend/Checks.h"
#include "backend/Coordinates.h"
#include "backend/Copy.h"
#include "backend/Loops.h"
#include "backend/Prepare.h"
#include "backend/Versioning.h"
#include "backend/nvptx/Libdevice.h"
#include "backend/nvptx/Lower.h"
#include "backend/nvptx/Narrow.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Local.h"
#include <ox/detail/tile_roles.hpp>

using namespace llvm;

namespace ox {

/// About what nvcc unrolls without being asked.
static constexpr unsigned UnrollBudget = 1024;
/// With a pragma. A large tile needs its loops unrolled to be in registers at all.
static constexpr unsigned MostUnrolled = 50'000, MostUnrolledTiles = 200'000;
static constexpr unsigned LongestJumpTable = 256;
/// Each level doubles the conditions of a test.
static constexpr unsigned VersionedLevels = 3;

unsigned PtxModule::version() const { return versionAfter(Text, "\n.version"); }

void PtxModule::raiseVersion(unsigned Version) {
  if (Version <= version())
    return;
  const size_t Start = Text.find("\n.version") + 1;
  Text.replace(Start, Text.find('\n', Start) - Start,
               formatv(".version {0}.{1}", Version / 10, Version % 10));
}

/// The older the version, the older the driver that can load it. Grid-constant parameters came with 7.7.
static unsigned lowestPtxVersion(Arch Target, unsigned ParameterBytes) {
  constexpr unsigned SmallParameterBlock = 4096;
  const unsigned ForArch = Target.Number >= 120   ? 87
                           : Target.Number >= 100 ? 86
                           : Target.Specific      ? 80
                           : Target.Number >= 89  ? 78
                                                  : 77;
  return std::max(ForArch, ParameterBytes > SmallParameterBlock ? 81U : 0U);
}

static std::unique_ptr<TargetMachine> createMachine(Arch Target, unsigned PtxVersion, bool Optimize) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // Shared memory is addressed in 32 bits, as nvcc does it. LLVM has no other switch for that.
  static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup("nvptx-short-ptr"))->setValue(true);

  const Triple Nvptx("nvptx64-nvidia-cuda");
  std::string Unused;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(Nvptx, Unused)
          ->createTargetMachine(Nvptx, Target.name(), "+ptx" + std::to_string(PtxVersion), TargetOptions(),
                                std::nullopt, std::nullopt,
                                Optimize ? CodeGenOptLevel::Aggressive : CodeGenOptLevel::None));
}

namespace {
/// While it lives, LLVM's errors come here and do not end the process.
class ErrorTrap {
public:
  explicit ErrorTrap(LLVMContext &Context) : Context(Context), Previous(Context.getDiagnosticHandler()) {
    Context.setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
    Context.setDiagnosticHandlerCallBack(handle, this);
  }
  ErrorTrap(const ErrorTrap &) = delete;
  ErrorTrap &operator=(const ErrorTrap &) = delete;
  ~ErrorTrap() { Context.setDiagnosticHandler(std::move(Previous)); }

  std::string First;

private:
  static void handle(const DiagnosticInfo *Info, void *Self) {
    std::string &First = static_cast<ErrorTrap *>(Self)->First;
    if (Info->getSeverity() != DS_Error || !First.empty())
      return;
    raw_string_ostream Out(First);
    DiagnosticPrinterRawOStream Printer(Out);
    Info->print(Printer);
  }

  LLVMContext &Context;
  std::unique_ptr<DiagnosticHandler> Previous;
};

/// While it lives, Tile kernels and very long ones go without straight-line strength reduction. That pass
/// compares each sum, product and address with all before it, in cubic time, and for a tile changes next to
/// nothing. The long ones also go without n-ary reassociation, which is as slow on a long sum.
class StrengthReductionGate : public OptPassGate {
public:
  StrengthReductionGate(Module &M, ArrayRef<const Kernel *> Kernels)
      : Context(M.getContext()), Previous(Context.getOptPassGate()) {
    for (const Kernel *K : Kernels) {
      const std::string Subject = "function (" + K->Symbol + ")";
      if (K->Tiles)
        Tiles.insert(Subject);
      else if (hasManyCandidates(*M.getFunction(K->Symbol)))
        Long.insert(Subject);
    }
    Context.setOptPassGate(*this);
  }
  ~StrengthReductionGate() override { Context.setOptPassGate(Previous); }

  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef Pass, StringRef Subject) const override {
    return Pass == "slsr" ? !Tiles.contains(Subject) && !Long.contains(Subject)
                          : Pass != "nary-reassociate" || !Long.contains(Subject);
  }

private:
  static bool hasManyCandidates(const Function &F) {
    constexpr long MostCandidates = 1000;
    return count_if(instructions(F), [](const Instruction &I) {
             return isa<AddOperator, MulOperator, GetElementPtrInst>(I);
           }) > MostCandidates;
  }

  LLVMContext &Context;
  OptPassGate &Previous;
  StringSet<> Tiles, Long;
};
} // namespace

/// Goes on with a kernel that LLVM has simplified with its checks as branches, and so with the redundant ones
/// gone. `Narrow` is the kernel if its launches are small.
static void optimizeLate(Function &F, const Kernel *Narrow, PassRunner &Passes, RemainingChecks &Checks) {
  Passes.run(
      F, "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm)");
  versionLoops(F, Passes, VersionedLevels, findVote);
  Checks = findRemainingChecks(F);
  Passes.run(F, "instsimplify,simplifycfg");
  branchesToChecks(F);
  Passes.run(F, "simplifycfg");
  hideNullPointers(F);
  Passes.run(F, "infer-address-spaces,instcombine<no-verify-fixpoint>,gvn,loop-mssa(licm),loop("
                "loop-deletion)");
  requestRuntimeUnrolling(F);
  chainAddresses(F, /*InnermostOnly=*/Narrow);
  Passes.run(F, "loop-unroll<O3>,sroa");
  hideNullPointers(F);
  Passes.run(F, "infer-address-spaces,early-cse<memssa>,infer-alignment,instcombine<no-verify-fixpoint>,"
                "loop-mssa(licm),div-rem-pairs");
  if (Narrow)
    speculateConditions(F);
  Passes.run(F, "simplifycfg<no-keep-loops>");
  joinChecks(F, Narrow);
  Passes.run(F, "instcombine<no-verify-fixpoint>,adce");
  if (Narrow) {
    duplicateFinalStores(F);
    narrowIndices(F, *Narrow);
    Passes.run(F, "early-cse,adce,sink");
  }
}

/// ptxas needs its optimiser to keep the registers of a wgmma in place.
static bool mustBeOptimized(const Kernel *K) { return hasPtx(*K->Entry, "wgmma."); }

/// Returns the kernel's roles, if it gets any.
static std::optional<Roles> prepareTiles(Function &F, const Kernel &K, bool MayHaveRoles,
                                         PassRunner &Passes) {
  std::optional<Roles> Plan = MayHaveRoles ? assignRoles(F, K, Passes) : std::nullopt;
  if (!Plan) {
    leaveAlone(F, Passes);
    return Plan;
  }
  F.addFnAttr("nvvm.reqntid", utostr(detail::tile_threads + detail::producer_threads));
  if (Plan->Exclusive)
    F.addFnAttr("nvvm.minctasm", "1");
  return Plan;
}

static Expected<std::string> emit(Module &M, TargetMachine &Machine) {
  std::string Problems;
  if (raw_string_ostream Out(Problems); verifyModule(M, &Out))
    return createStringError("the IR is invalid: " + Problems);
  SmallString<0> Text;
  {
    raw_svector_ostream Out(Text);
    legacy::PassManager Passes;
    Passes.add(new TargetLibraryInfoWrapperPass(M.getTargetTriple()));
    Machine.addPassesToEmitFile(Passes, Out, nullptr, CodeGenFileType::AssemblyFile);
    // ptxas takes quadratic time over a table of jumps. The option is the host's too.
    auto &Longest =
        *static_cast<cl::opt<unsigned> *>(cl::getRegisteredOptions().lookup("max-jump-table-size"));
    const unsigned OfHost = Longest;
    Longest.setValue(LongestJumpTable);
    Passes.run(M);
    Longest.setValue(OfHost);
  }
  return std::string(Text);
}

static Error linkLibraries(Module &M, Arch Target, const Options &Opts, const Links &Linked) {
  if (Error Failure = Linked.linkBitcodeInto(M))
    return Failure;
  for (Function &F : M)
    lowerMath(F);
  if (Error Failure = linkLibdevice(M, Opts.Libdevice, Target))
    return Failure;
  for (GlobalObject &Object : M.global_objects()) {
    auto *F = dyn_cast<Function>(&Object);
    if (F && !Opts.Contract)
      forbidContraction(*F);
    if (!Object.isDeclaration() && !(F && F->getCallingConv() == CallingConv::PTX_Kernel)) {
      Object.setComdat(nullptr);
      Object.setLinkage(GlobalValue::InternalLinkage);
    }
  }
  return Error::success();
}

Expected<PtxModule> generatePtx(const DeviceModule &Device, const Unit &Contents, Arch Target,
                                const Options &Opts, const Links &Linked) {
  const TimeTraceScope Scope("ox: PTX", Target.name());
  const auto Chosen =
      to_vector(map_range(Contents.Kernels, [&](unsigned Index) { return &Device.Kernels[Index]; }));
  StringMap<const Kernel *> Narrow;
  for (const unsigned Index : Contents.Narrow)
    Narrow[Device.Kernels[Index].Symbol] = &Device.Kernels[Index];
  unsigned ParameterBytes = 0;
  for (const Kernel *K : Chosen)
    ParameterBytes = std::max(ParameterBytes, K->ParameterBytes);
  const bool Optimize = !Opts.DeviceDebug || any_of(Chosen, mustBeOptimized);
  const std::unique_ptr<TargetMachine> Machine =
      createMachine(Target, lowestPtxVersion(Target, ParameterBytes), Optimize);
  const ErrorTrap Errors(Device.IR->getContext());
  Module M("kernels", Device.IR->getContext());
  M.setTargetTriple(Machine->getTargetTriple());
  M.setDataLayout(Machine->createDataLayout());

  PtxModule Result;
  Result.Target = Target;
  PassRunner Passes(Machine.get());
  KernelCopier Copier(M, Passes);
  LineTables Lines(M, Opts.LineInfo);
  for (const Kernel *K : Chosen) {
    Function &F = Copier.copy(*K, Target.code(), /*WithVariables=*/!Optimize);
    makeKernel(F, *K);
    if (K->Tiles)
      if (std::optional<Roles> Plan = prepareTiles(F, *K, Optimize, Passes))
        Result.Tiles[K->Symbol] = std::move(*Plan);
    Result.HasForeignText |= any_of(allOf<CallInst>(F), [](const CallInst *Call) {
      return Call->isInlineAsm() || externalCallee(*Call);
    });
    Result.Origins.record(F);
    if (Optimize)
      Lines.rewrite(F, *K);
    else
      keepDebugInfo(F, *K);
    applyContract(F, *K);
    if (Narrow.contains(K->Symbol))
      assumeSmallLaunch(F, *K);
    lowerMarkers(F, *K);
    lowerPrintf(F);
    lowerLocalAtomics(F);
    if (!Optimize)
      continue;
    Passes.run(F, "early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-simplify");
    requestFullUnrolling(F, UnrollBudget, K->Tiles ? MostUnrolledTiles : MostUnrolled);
  }
  Lines.finish();

  // Math functions stay calls until here, so that LLVM can fold them and move them out of loops.
  if (Optimize)
    Passes.run(M, "thinlto-pre-link<O3>");
  for (const Kernel *K : Chosen)
    lowerGlobalRegions(*M.getFunction(K->Symbol), *K);
  if (Error Failure = linkLibraries(M, Target, Opts, Linked))
    return Failure;
  Passes.run(M, "always-inline,globaldce");
  moveTablesToGlobalMemory(M);
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    if (Optimize) {
      optimizeLate(F, Narrow.lookup(F.getName()), Passes, Result.Checks[F.getName()]);
    } else {
      // libdevice has code for other architectures.
      removeUnreachableBlocks(F);
      Result.Checks[F.getName()] = findRemainingChecks(F);
    }
    if (const auto Found = Result.Tiles.find(F.getName()); Found != Result.Tiles.end()) {
      Found->second.confirmPairs(F);
      // Each panel of a result is then computed while the one before is on its way out.
      Passes.run(F, "sink");
      overlapSteps(F, Found->second);
    }
    if (const auto *K = find_if(Chosen, [&](const Kernel *Each) { return Each->Symbol == F.getName(); });
        K != Chosen.end() && !(*K)->Tiles)
      releaseStranded(F, **K);
    PtxOrigins::label(F);
    selectAtomics(F, /*HasBFloatAdd=*/Target.Number >= 90);
    lowerFailures(F);
    hideNullPointers(F);
  }
  Passes.run(M, "globaldce");

  const StrengthReductionGate Gate(M, Chosen);
  if (Error Failure = emit(M, *Machine).moveInto(Result.Text))
    return Failure;
  if (!Errors.First.empty())
    return createStringError(Errors.First);
  Result.ForDebugger = !Optimize;
  cleanFileNames(Result.Text);
  Result.raiseVersion(Linked.splicePtx(Result.Text));
  return Result;
}

} // namespace ox
