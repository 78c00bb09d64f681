#include "backend/cpu/Wrapping.h"
#include "backend/Loops.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"

using namespace llvm;

namespace ox {

static constexpr StringLiteral Request = "ox-wrap-guard";

/// A phi that is no recurrence yet may become one under assumptions.
static bool hasCounter(const SCEV *Expression, const Loop &L) {
  return SCEVExprContains(Expression, [&](const SCEV *Part) {
    if (const auto *Recurrence = dyn_cast<SCEVAddRecExpr>(Part))
      return Recurrence->getLoop() == &L;
    const auto *Unknown = dyn_cast<SCEVUnknown>(Part);
    const auto *Phi = Unknown ? dyn_cast<PHINode>(Unknown->getValue()) : nullptr;
    return Phi && Phi->getParent() == L.getHeader();
  });
}

/// The fault takes two widths. One bit does not count, since it has no positive step.
static bool extendsOddCounter(const SCEV *Expression, const Loop &L) {
  return SCEVExprContains(Expression, [&](const SCEV *Part) {
    if (!isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(Part))
      return false;
    const SCEV *Narrow = Part->operands().front();
    return !Narrow->getType()->isIntegerTy(32) && !Narrow->getType()->isIntegerTy(1) && hasCounter(Narrow, L);
  });
}

static Value *createOpaqueZero(Function &F) {
  IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Type *Word = Builder.getInt64Ty();
  CallInst *Zero = Builder.CreateCall(
      InlineAsm::get(FunctionType::get(Word, Word, false), "", "=r,0", /*hasSideEffects=*/false),
      Builder.getInt64(0));
  Zero->setDoesNotAccessMemory();
  Zero->setDoesNotThrow();
  return Zero;
}

/// Scalar evolution cannot see through an exclusive or, and the loop can still be vectorised.
static bool hideOddCounters(Function &F) {
  LoopAnalyses Analyses(F);
  ScalarEvolution &Evolution = Analyses.Evolution;
  Value *Zero = nullptr;
  // In this order each extension is found at the instruction that makes it.
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F)) {
    const Loop *L = Analyses.Loops.getLoopFor(Block);
    if (!L)
      continue;
    for (Instruction &I : *Block) {
      if (isa<PHINode>(I) || !I.getType()->isIntegerTy() || !extendsOddCounter(Evolution.getSCEV(&I), *L))
        continue;
      IRBuilder<> Builder(&I);
      for (Use &Operand : I.operands())
        if (Operand->getType()->isIntegerTy() && hasCounter(Evolution.getSCEV(Operand), *L)) {
          Zero = Zero ? Zero : createOpaqueZero(F);
          Operand.set(Builder.CreateXor(Operand, Builder.CreateZExtOrTrunc(Zero, Operand->getType())));
        }
      Evolution.forgetValue(&I);
    }
  }
  return Zero != nullptr;
}

namespace {
struct WrapGuardPass : PassInfoMixin<WrapGuardPass> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (!F.hasFnAttribute(Request) || F.hasOptNone())
      return PreservedAnalyses::all();
    F.removeFnAttr(Request);
    return hideOddCounters(F) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};
} // namespace

void requestWrapGuard(Function &F) { F.addFnAttr(Request); }

void registerWrapGuard(PassBuilder &Builder) {
  // Here unrolling has made masks constant, and ThinLTO, which vectorises without the plugin, comes by too.
  Builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
        Passes.addPass(createModuleToFunctionPassAdaptor(WrapGuardPass()));
      });
}

void optimizeWithWrapGuard(Module &M, TargetMachine *Target) {
  PassInstrumentationCallbacks Callbacks;
  OptNoneInstrumentation Unoptimized(/*DebugLogging=*/false);
  Unoptimized.registerCallbacks(Callbacks);
  PassBuilder Builder(Target, PipelineTuningOptions(), std::nullopt, &Callbacks);
  registerWrapGuard(Builder);
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  ModulePassManager Passes;
  cantFail(Builder.parsePassPipeline(Passes, "default<O2>"));
  Passes.run(M, Modules);
}

} // namespace ox
