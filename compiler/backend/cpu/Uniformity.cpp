#include "backend/cpu/Uniformity.h"
#include "backend/Coordinates.h"
#include "backend/Objects.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace ox {

/// The blocks that can follow `From` before `End`, which may be null.
static SmallSetVector<const BasicBlock *, 16> blocksBetween(const BasicBlock *From, const BasicBlock *End) {
  SmallSetVector<const BasicBlock *, 16> Found;
  for (size_t Next = 0; From; From = Next < Found.size() ? Found[Next++] : nullptr)
    for (const BasicBlock *Successor : successors(From))
      if (Successor != End)
        Found.insert(Successor);
  return Found;
}

Uniformity::Uniformity(Function &F, const SmallPtrSetImpl<BasicBlock *> &Stops)
    : Stops(Stops), PostDominators(F) {
  for (BasicBlock &Block : drop_begin(F))
    for (const Instruction &I : Block)
      if (isThreadCoordinate(&I) || (!I.isTerminator() && !isRepeatable(I)))
        mark(I);
  while (!Pending.empty()) {
    const Instruction *I = Pending.pop_back_val();
    if (I->isTerminator() && I->getNumSuccessors() > 1 && isCommon(I->getParent()))
      diverge(*I->getParent());
    for (const User *U : I->users())
      mark(*cast<Instruction>(U));
  }
}

BasicBlock *Uniformity::join(const BasicBlock *Block) const {
  return PostDominators.getNode(Block)->getIDom()->getBlock();
}

bool Uniformity::stopsBeforeJoin(const BasicBlock *Block) const {
  return any_of(blocksBetween(Block, join(Block)),
                [&](const BasicBlock *Between) { return Stops.contains(Between); });
}

void Uniformity::mark(const Instruction &I) {
  if (Varying.insert(&I).second)
    Pending.push_back(&I);
}

/// Everything up to the join varies, which covers what a loop computes when threads leave it at different
/// times. If some threads wait on the way while others run ahead, they never get in step again.
void Uniformity::diverge(const BasicBlock &Branching) {
  const bool RunsAhead = stopsBeforeJoin(&Branching);
  BasicBlock *Join = RunsAhead ? nullptr : join(&Branching);
  for (const BasicBlock *Block : blocksBetween(&Branching, Join)) {
    if (RunsAhead)
      OutOfStep.insert(Block);
    if (Partial.insert(Block).second)
      for (const Instruction &I : *Block)
        mark(I);
  }
  if (Join)
    for (const PHINode &Phi : Join->phis())
      mark(Phi);
}

} // namespace ox
