// After a failed check, the threads that go on find out at their next meeting that some are missing, and end
// too. In a Tile kernel without roles no copy may outlive its block, and nobody may use the tensor cores or
// trade values without the others. In a SIMT kernel no loop may be steered by what the missing never wrote.
#include "backend/Coordinates.h"
#include "backend/Prepare.h"
#include "backend/Stranded.h"
#include "backend/nvptx/Lower.h"
#include "backend/nvptx/Roles.h"
#include "core/Location.h"
#include "core/Passes.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/FormatVariadic.h"
#include <ox/detail/tile_roles.hpp>

using namespace llvm;

namespace ox {

SmallVector<CallInst *> partialFailures(Function &F) {
  SmallVector<CallInst *> Failures = callsTo(F, Marker::fail);
  erase_if(Failures, [](const CallInst *Fail) { return !isInLibraryCall(*Fail, "call_on_elements"); });
  return Failures;
}

/// The library does these only where all of a tile's threads come.
static bool needsAllThreads(const Instruction &I) {
  return isCollective(markerOf(&I)) || ptxOf(I).contains(".sync");
}

/// The first that each way meets from a check that may have ended some threads.
static SmallSetVector<Instruction *, 8> firstMeetings(ArrayRef<CallInst *> Failures,
                                                      function_ref<bool(const Instruction &)> Meets) {
  SmallSetVector<BasicBlock *, 16> Doomed, Reached;
  for (CallInst *Fail : Failures)
    Doomed.insert(Fail->getParent());
  for (size_t Next = 0; Next < Doomed.size(); ++Next)
    for (BasicBlock *From : predecessors(Doomed[Next]))
      if (From->getUniqueSuccessor())
        Doomed.insert(From);
      else
        Reached.insert_range(successors(From));

  SmallSetVector<Instruction *, 8> Meetings;
  for (size_t Next = 0; Next < Reached.size(); ++Next)
    if (const auto Found = find_if(*Reached[Next], Meets); Found != Reached[Next]->end())
      Meetings.insert(&*Found);
    else
      Reached.insert_range(successors(Reached[Next]));
  return Meetings;
}

void leaveAlone(Function &F, PassRunner &Passes) {
  if (!callsTo(F, Marker::role).empty()) {
    foldMarker(F, Marker::role, static_cast<unsigned>(detail::tile_role::alone), Passes);
    IRBuilder<> Entry(&F.getEntryBlock(), F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value *Warp = callsTo(F, Marker::tile_warp).empty()
                      ? nullptr
                      : createWarpNumber(Entry, createCoordinate(Entry, detail::coordinate::thread, 0));
    lowerCalls(F, Marker::tile_warp, [&](IRBuilder<> &, CallInst &) { return Warp; });
  }

  // A barrier does not wait for threads that have ended, and does not count them.
  const std::string RollCall = formatv("{{ .reg .pred ox_all; .reg .b32 ox_count; setp.eq.b32 ox_all, 0, 0;\n"
                                       "\tbarrier.red.popc.u32 ox_count, 0, ox_all;\n"
                                       "\tsetp.eq.b32 ox_all, ox_count, {0};\n"
                                       "\t@!ox_all cp.async.wait_all;\n"
                                       "\t@!ox_all exit; }",
                                       detail::tile_threads);
  for (Instruction *Meeting : firstMeetings(partialFailures(F), needsAllThreads)) {
    IRBuilder<> Builder(Meeting);
    createPtx(Builder, Builder.getVoidTy(), RollCall, "", {})->setConvergent();
  }
  if (hasPtx(F, "cp.async"))
    F.addFnAttr(BeforeFailure, "cp.async.wait_all;");
}

static bool isBarrier(const Instruction &I) {
  return isa<CallInst>(I) &&
         cast<CallInst>(I).getIntrinsicID() == Intrinsic::nvvm_barrier_cta_sync_aligned_all;
}

static bool isMeeting(const Instruction &I) {
  return isBarrier(I) || (isa<CallInst>(I) && isWarpOperation(cast<CallInst>(I).getIntrinsicID()));
}

/// The first meetings after a failure from which a loop that others sway can be reached.
static SmallVector<Instruction *> meetingsBeforeLoops(Function &F,
                                                      function_ref<bool(const Instruction &)> Meets) {
  if (none_of(instructions(F), Meets))
    return {};
  SetVector<BasicBlock *> Before(from_range, swayedLoops(F, Swayed::All));
  for (size_t Next = 0; Next < Before.size(); ++Next)
    Before.insert_range(predecessors(Before[Next]));
  return to_vector(
      make_filter_range(firstMeetings(callsTo(F, Marker::fail), Meets),
                        [&](Instruction *Meeting) { return Before.contains(Meeting->getParent()); }));
}

/// Unsafe code may end threads early on purpose, so those that miss some still ask whether one has failed.
void releaseStranded(Function &F, const Kernel &K) {
  pollLoops(F, Swayed::Waiting);
  for (Instruction *Meeting : meetingsBeforeLoops(F, isMeeting))
    if (IRBuilder<> Builder(Meeting); !isBarrier(*Meeting)) {
      Value *Lanes = Meeting->getOperand(0);
      Value *Present = Builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {Lanes, Builder.getTrue()});
      giveUpIf(Builder.CreateICmpNE(Present, Lanes), *Meeting);
    }
  for (Instruction *Barrier : meetingsBeforeLoops(F, isBarrier)) {
    IRBuilder<> Builder(Barrier);
    Value *Present = Builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_red_popc_aligned_all,
                                             {Barrier->getOperand(0), Builder.getTrue()});
    giveUpIf(Builder.CreateICmpNE(Present, createBlockThreads(Builder, K)), *Barrier);
    Barrier->eraseFromParent();
  }
  lowerCalls(F, Marker::coordinate, lowerCoordinate);
}

} // namespace ox
