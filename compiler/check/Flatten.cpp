#include "check/Flatten.h"
#include "check/Accesses.h"
#include "check/Atomics.h"
#include "check/Choices.h"
#include "check/Folding.h"
#include "check/Forwarding.h"
#include "check/InlinePtx.h"
#include "check/Provenance.h"
#include "check/Regions.h"
#include "check/Seals.h"
#include "core/Location.h"
#include "core/Markers.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/StructuralHash.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ox {

static constexpr unsigned MostInstructions = 400'000, MostRecursiveInstructions = 10'000;

static bool isRecursive(const CallBase &Call, const Function &Callee) {
  const unsigned Number = originOf(Callee.getEntryBlock().getTerminator()->getDebugLoc()).Function;
  for (const DILocation *At = Call.getDebugLoc(); At; At = At->getInlinedAt())
    if (At->getScope()->getSubprogram() == Callee.getSubprogram() ||
        (Number != 0 && !At->getInlinedAt() && originOf(At).Function == Number))
      return true;
  return false;
}

/// The calls that came with the callee, unless it cannot be inlined.
static std::optional<SmallVector<CallBase *, 8>> inlineCall(CallBase &Call, int64_t &Budget) {
  Budget -= Call.getCalledFunction()->getInstructionCount();
  InlineFunctionInfo Info;
  if (!InlineFunction(Call, Info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false).isSuccess())
    return std::nullopt;
  return std::move(Info.InlinedCallSites);
}

/// Inlines every direct call but the recursive ones, as far as the budget goes.
static bool inlineCalls(Function &F, int64_t &Budget) {
  SmallVector<WeakVH> Pending;
  for (Instruction &I : instructions(F))
    if (isa<CallBase>(I))
      Pending.emplace_back(&I);

  bool Changed = false;
  while (!Pending.empty() && Budget >= 0) {
    auto *Call = cast_or_null<CallBase>(Pending.pop_back_val());
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (!Callee || Callee->isDeclaration() || !Call->getDebugLoc() || isRecursive(*Call, *Callee))
      continue;
    if (const auto Inner = inlineCall(*Call, Budget)) {
      append_range(Pending, *Inner);
      Changed = true;
    }
  }
  return Changed;
}

/// Inlines one more level of each recursion that a constant argument may end, as far as the budget goes.
static bool unrollRecursion(Function &F, int64_t &Budget) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->getDebugLoc() && Call->getCalledFunction() &&
                                             !Call->getCalledFunction()->isDeclaration() &&
                                             any_of(Call->args(), IsaPred<ConstantInt, Function>))
      Calls.push_back(Call);
  bool Changed = false;
  for (CallInst *Call : Calls)
    Changed |= Budget >= 0 && inlineCall(*Call, Budget).has_value();
  return Changed;
}

static void pinAccesses(Function &F, function_ref<bool(const Access &)> Which) {
  for (const Access &Each : accessesIn(F))
    if (Which(Each)) {
      IRBuilder<> Builder(Each.At);
      createMarker(Builder, Marker::pin, Builder.getVoidTy(), Each.Pointer->get());
    }
}

bool simplify(Function &F, PassRunner &Passes, StringRef Pipeline) {
  pinAccesses(F, [](const Access &Each) { return !Each.Writes && needsSubscriptCheck(Each); });
  const bool Changed = Passes.run(F, Pipeline);
  eraseCalls(F, Marker::pin);
  return Changed;
}

/// SROA deletes an access that it finds to be out of bounds, so it may have a variable only once all
/// accesses that could turn out to be to it are known to be inside.
static bool promoteVariables(Kernel &K, PassRunner &Passes) {
  Function &F = *K.Entry;
  const stable_hash Before = StructuralHash(F);
  pinAccesses(F, [&](const Access &Each) {
    return needsSubscriptCheck(Each) ||
           !all_of(trace(*Each.Pointer, F.getDataLayout()),
                   [&](const Source &From) { return From.contains(Each.fixedLength(), K); });
  });
  const auto Cuts = to_vector_of<WeakVH>(cutChainsOfChoices(F));
  Passes.run(F, "sroa<modify-cfg>");
  for (const WeakVH &Each : Cuts)
    if (auto *Cut = cast_or_null<Instruction>(Each)) {
      Cut->replaceAllUsesWith(Cut->getOperand(0));
      Cut->eraseFromParent();
    }
  eraseCalls(F, Marker::pin);
  // SROA claims a change whenever it has looked at a variable.
  return StructuralHash(F) != Before;
}

void flatten(Kernel &K, const DeviceModule &Device, PassRunner &Passes, Reporter &Diags) {
  const TimeTraceScope Scope("ox: flatten");
  // Each round sees through one more level of pointers to pointers. What is left over is refused later.
  constexpr unsigned MostRounds = 128, DeepestRecursion = 64;
  Function &F = *K.Entry;
  int64_t Budget = MostInstructions, RecursionBudget = MostRecursiveInstructions;
  bool Changed = true;
  for (unsigned Round = 0; Changed && Round < MostRounds; ++Round) {
    Changed = Round > 0 && Round <= DeepestRecursion && unrollRecursion(F, RecursionBudget);
    Changed |= inlineCalls(F, Budget);
    if (Budget < 0)
      return Diags.report(K.Location, {Diag::TooLarge, K.Name, MostInstructions});
    Changed |= bindRegions(K, Device, Diags);
    Changed |= simplify(F, Passes, "instsimplify,simplifycfg");
    Changed |= foldAddresses(K);
    Changed |= lowerAtomicMarkers(F, /*Finally=*/false);
    Changed |= lowerInlinePtx(F, Diags);
    Changed |= resolveSeals(K, Device.Sealed, /*Finally=*/false);
    Changed |= promoteVariables(K, Passes);
    if (!Changed)
      Changed = lowerAtomicMarkers(F, /*Finally=*/true) || expandCallTables(F) ||
                resolveSeals(K, Device.Sealed, /*Finally=*/true) || forwardStores(F) ||
                (K.Tiles && forwardPointers(F)) || readParametersInPlace(K);
  }
  // SROA leaves cycles of phis that nothing uses, which the prover would take for a loop's variables.
  Passes.run(F, "adce");
}

} // namespace ox
