#include "backend/Checks.h"
#include "backend/nvptx/Lower.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace ox {

bool isWarpOperation(Intrinsic::ID Which) {
  using namespace Intrinsic;
  return is_contained({nvvm_bar_warp_sync, nvvm_vote_ballot_sync, nvvm_vote_all_sync, nvvm_shfl_sync_idx_i32,
                       nvvm_shfl_sync_up_i32, nvvm_shfl_sync_down_i32, nvvm_shfl_sync_bfly_i32,
                       nvvm_match_any_sync_i32, nvvm_match_any_sync_i64},
                      Which);
}

/// Whether every thread that enters the loop gets here in its first iteration, or fails.
static bool isUnavoidable(const BasicBlock &Here, const Loop &L, const DominatorTree &Dominators) {
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  return Dominators.dominates(&Here, L.getLoopLatch()) && all_of(Exits, [&](const Loop::Edge &Exit) {
           return leadsToFailure(Exit.second) || Dominators.dominates(&Here, Exit.first);
         });
}

static Value *voteInBlock(IRBuilderBase &Builder, Value *Own) {
  Value *All =
      Builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_red_and_aligned_all, {Builder.getInt32(0), Own});
  // Only from a warp's vote does ptxas see that the warp stays together.
  if (Builder.GetInsertBlock()->getParent()->hasFnAttribute(WholeWarps))
    All = Builder.CreateIntrinsic(Intrinsic::nvvm_vote_all_sync, {Builder.getInt32(UINT32_MAX), All});
  return All;
}

/// All threads of a block reach a barrier together. If none can avoid it, they enter the loop together too.
Vote findVote(const Loop &L, const DominatorTree &Dominators) {
  bool HasBarrier = false, BlockEnters = false;
  Value *Lanes = nullptr;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block) {
      const auto *Call = dyn_cast<CallInst>(&I);
      if (!Call || !Call->isConvergent())
        continue;
      const Intrinsic::ID Which = Call->getIntrinsicID();
      if (Which == Intrinsic::nvvm_barrier_cta_sync_aligned_all ||
          Which == Intrinsic::nvvm_barrier_cta_red_and_aligned_all) {
        HasBarrier = true;
        BlockEnters |= isUnavoidable(*Block, L, Dominators);
      } else if (!isWarpOperation(Which)) {
        // Inline PTX may wait for anyone, or have registers in flight that must not be copied.
        return nullptr;
      } else if (L.isLoopInvariant(Call->getArgOperand(0)) && isUnavoidable(*Block, L, Dominators)) {
        Lanes = Call->getArgOperand(0);
      }
    }

  if (BlockEnters)
    return voteInBlock;
  if (HasBarrier || !Lanes)
    return nullptr;
  return [Lanes](IRBuilderBase &Builder, Value *Own) {
    return Builder.CreateIntrinsic(Intrinsic::nvvm_vote_all_sync, {Lanes, Own});
  };
}

} // namespace ox
