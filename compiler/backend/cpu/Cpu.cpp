#include "backend/cpu/Cpu.h"
#include "backend/Coordinates.h"
#include "backend/Loops.h"
#include "backend/Prepare.h"
#include "backend/Stranded.h"
#include "backend/Versioning.h"
#include "backend/cpu/Rewrites.h"
#include "backend/cpu/Schedule.h"
#include "backend/cpu/Wrapping.h"
#include "core/Location.h"
#include "core/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ox {

/// Only an innermost loop is vectorised, so a thread's short loops must go. A Tile kernel is long as it is.
static constexpr unsigned ThreadUnrollBudget = 768, TileUnrollBudget = 192;
/// The Tile library unrolls its loops to keep a tile in a GPU's registers, which a CPU does not have.
static constexpr unsigned MostTileTrips = 16;

/// The first instruction in a piece of PTX.
static StringRef mnemonicOf(StringRef Ptx) {
  for (StringRef Statement : split(Ptx, ';')) {
    Statement = Statement.ltrim("{} \t\n");
    if (Statement.starts_with("@"))
      Statement = Statement.drop_until(isSpace).ltrim();
    if (!Statement.empty() && isAlpha(Statement.front()))
      return Statement.take_until(isSpace);
  }
  return Ptx.trim();
}

/// What an instruction needs a GPU for, or nothing.
static std::string gpuOnlyUse(const CallInst &Call) {
  if (const auto *Asm = dyn_cast<InlineAsm>(Call.getCalledOperand()))
    return "the PTX instruction '" + mnemonicOf(Asm->getAsmString()).str() + "'";
  if (const Function *Callee = externalCallee(Call))
    return "the CUDA function '" + demangle(Callee->getName()) + "'";
  if (markerOf(&Call) == Marker::needs)
    return quotedNeed(Call);
  return markerOf(&Call) == Marker::cooperative_status ? "a grid-wide barrier" : "";
}

static std::string whyGpuOnly(const Kernel &K) {
  for (const CallInst *Call : allOf<CallInst>(*K.Entry))
    if (const std::string Use = gpuOnlyUse(*Call); !Use.empty()) {
      const DILocation *At = userFrame(Call->getDebugLoc());
      At = At ? At : K.Location;
      return formatv("it uses {0} at {1}:{2}, which only a GPU can run", Use, At->getFilename(),
                     At->getLine());
    }
  return "";
}

static void describeFunction(Function &Run, const HostSettings &Host, bool Optimize) {
  if (!Host.Cpu.empty())
    Run.addFnAttr("target-cpu", Host.Cpu);
  if (!Host.Features.empty())
    Run.addFnAttr("target-features", Host.Features);
  for (const Attribute::AttrKind Sanitizer : Host.Sanitizers)
    Run.addFnAttr(Sanitizer);
  requestWrapGuard(Run);
  Run.setDoesNotThrow();
  Run.setUWTableKind(UWTableKind::Default);
  Run.addFnAttr(Attribute::NoInline);
  if (!Optimize || !Host.Sanitizers.empty())
    Run.addFnAttr("frame-pointer", "all");
}

/// Under -ffp-contract=fast the host's code generator fuses whatever it finds, whatever the IR allows.
/// The fences also keep the vectoriser out.
static void fenceProducts(Function &F) {
  for (BinaryOperator *Product : allOf<BinaryOperator>(F))
    if (Product->getOpcode() == Instruction::FMul && !Product->getType()->getScalarType()->is16bitFPTy()) {
      Value *Fence = IRBuilder<>(Product->getNextNode()).CreateArithmeticFence(Product, Product->getType());
      Product->replaceUsesWithIf(Fence, [&](const Use &U) { return U.getUser() != Fence; });
    }
}

static void simplifyThread(Function &F, const Kernel &K, PassRunner &Passes) {
  Passes.run(F, "lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-simplify");
  requestFullUnrolling(F, K.Tiles ? TileUnrollBudget : ThreadUnrollBudget);
  Passes.run(
      F, "correlated-propagation,loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion,loop-unroll-full),"
         "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,correlated-propagation,"
         "constraint-elimination,simplifycfg,adce");
}

/// LLVM's loop passes and its register allocator take time that grows with the square of these.
static bool isTooLargeToOptimize(const Function &Run) {
  constexpr unsigned MostLoops = 500, MostBlocks = 6000, MostInstructions = 150'000;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(Run, BackEdges);
  return BackEdges.size() > MostLoops || Run.size() > MostBlocks ||
         Run.getInstructionCount() > MostInstructions;
}

static CpuCode compileKernel(Kernel &K, const Options &Opts, const HostSettings &Host, PassRunner &Passes) {
  const TimeTraceScope Scope("ox: CPU code", K.Name);
  const bool Optimize = Host.OptimizationLevel > 0 || !Host.DebugInfo;
  const bool ChecksRaces = Opts.Races != RaceChecking::Off;
  Frame Block(K);
  Function &Run = Block.Run;
  describeFunction(Run, Host, Optimize);
  applyContract(Run, K);
  // A block ends at its first barrier after a failure, so only atomic operations can strand a thread.
  pollLoops(Run, Swayed::Waiting);
  if (ChecksRaces)
    reportAccesses(Block);
  adaptAtomics(Block);
  if (!Opts.Contract)
    forbidContraction(Run);
  if (!Opts.Contract && Host.FusesFreely)
    fenceProducts(Run);
  if (K.Tiles)
    keepLongLoops(Run, MostTileTrips);
  if (!Optimize)
    keepVariables(Run);
  else if (!ChecksRaces)
    simplifyThread(Run, K, Passes);
  Passes.run(Run, "unreachableblockelim,loop-simplify");

  StagedKernel Staged;
  cutIntoStages(Block, Staged, Optimize);
  scheduleStages(Block, Staged, ChecksRaces);
  Block.lowerBlockMarkers();
  dropBlockAtomics(Run);
  if (verifyFunction(Run, &errs()))
    reportFatalInternalError("oxcc built invalid CPU code for kernel '" + Twine(K.Name) + "'");

  if (Optimize && !isTooLargeToOptimize(Run)) {
    Passes.run(Run, "sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm)");
    versionLoops(Run, Passes, /*Levels=*/1);
  } else {
    Run.addFnAttr(Attribute::OptimizeNone);
  }
  return {&Run, "", Block.scratchBytes(), findRemainingChecks(Run)};
}

static std::unique_ptr<TargetMachine> createHostMachine(const Module &M, const HostSettings &Host) {
  std::string Unused;
  const Target *Found = TargetRegistry::lookupTarget(M.getTargetTriple(), Unused);
  return std::unique_ptr<TargetMachine>(Found ? Found->createTargetMachine(M.getTargetTriple(), Host.Cpu,
                                                                           Host.Features, TargetOptions(),
                                                                           Reloc::PIC_)
                                              : nullptr);
}

std::vector<CpuCode> compileForCpu(DeviceModule &Device, const Options &Opts, const HostSettings &Host) {
  Module &M = *Device.IR;
  const std::unique_ptr<TargetMachine> Machine = createHostMachine(M, Host);
  PassRunner Passes(Machine.get());
  std::vector<CpuCode> Code;
  for (Kernel &K : Device.Kernels) {
    if (Function *Precondition = M.getFunction(K.preconditionSymbol())) {
      // Until a descriptor refers to it.
      Precondition->setLinkage(GlobalValue::ExternalLinkage);
      requestWrapGuard(*Precondition);
    }
    foldArch(*K.Entry, 0, Passes);
    const std::string WhyNone = Opts.Cpu ? whyGpuOnly(K) : "it was built without 'cpu' in --ox-targets";
    Code.push_back(WhyNone.empty() ? compileKernel(K, Opts, Host, Passes) : CpuCode{nullptr, WhyNone});
    if (K.Entry)
      std::exchange(K.Entry, nullptr)->eraseFromParent();
  }
  if (!Host.DebugInfo)
    StripDebugInfo(M);
  // At any other level the host's own pipeline follows.
  if (Host.OptimizationLevel == 0 && !Host.DebugInfo)
    optimizeWithWrapGuard(M, Machine.get());
  else
    Passes.run(M, "globaldce");
  return Code;
}

} // namespace ox
