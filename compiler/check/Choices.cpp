#include "check/Choices.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ox {

static bool isLink(const Value *V) {
  return isa<SelectInst, GetElementPtrInst>(V) && V->getType()->isPointerTy();
}

static unsigned waysTo(const Instruction &Link, const DenseMap<const Value *, unsigned> &Ways) {
  const auto Through = [&](unsigned Operand) { return std::max(Ways.lookup(Link.getOperand(Operand)), 1U); };
  return isa<SelectInst>(Link) ? SaturatingAdd(Through(1), Through(2)) : Through(0);
}

SmallVector<Instruction *> cutChainsOfChoices(Function &F) {
  constexpr unsigned MostWays = 16;
  DenseMap<const Value *, unsigned> Ways;
  SmallVector<Instruction *> Cuts;
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : *Block) {
      if (!isLink(&I))
        continue;
      if (const unsigned Count = waysTo(I, Ways); isa<SelectInst>(I) || Count <= MostWays)
        Ways[&I] = Count;
      else
        I.setOperand(0, Cuts.emplace_back(new FreezeInst(I.getOperand(0), "", I.getIterator())));
    }
  return Cuts;
}

namespace {
/// A pointer as one of the chain's starts, by its number, and an offset in bytes.
struct Untangled {
  Value *Start, *Offset;
  SmallSetVector<Value *, 2> Starts;
};

class Untangler {
public:
  /// Operands must come first.
  void visit(Instruction &Link) {
    IRBuilder<> Builder(&Link);
    Untangled Result = of(Link.getOperand(isa<SelectInst>(Link) ? 1 : 0));
    if (isa<SelectInst>(Link)) {
      const Untangled Other = of(Link.getOperand(2));
      const auto Choose = [&](Value *A, Value *B) {
        return A == B ? A : Builder.CreateSelect(Link.getOperand(0), A, B);
      };
      Result.Start = Choose(Result.Start, Other.Start);
      Result.Offset = Choose(Result.Offset, Other.Offset);
      Result.Starts.insert_range(Other.Starts);
    } else {
      Result.Offset = Builder.CreateAdd(
          Result.Offset, emitGEPOffset(&Builder, Link.getDataLayout(), &Link, /*NoAssumptions=*/true));
    }
    Known.try_emplace(&Link, std::move(Result));
  }

  Value *rebuild(Instruction &Link) {
    IRBuilder<> Builder(&Link);
    const Untangled Parts = of(&Link);
    Value *Chosen = Parts.Starts.front();
    for (Value *Start : drop_begin(Parts.Starts))
      Chosen = Builder.CreateSelect(Builder.CreateICmpEQ(Parts.Start, of(Start).Start), Start, Chosen);
    return Builder.CreatePtrAdd(Chosen, Parts.Offset);
  }

private:
  Untangled of(Value *Pointer) {
    Type *Word = Type::getInt64Ty(Pointer->getContext());
    const auto [Entry, IsNew] = Known.try_emplace(Pointer);
    if (IsNew)
      Entry->second = {
          ConstantInt::get(Word, Known.size()), ConstantInt::get(Word, 0), {&Pointer, &Pointer + 1}};
    return Entry->second;
  }

  DenseMap<Value *, Untangled> Known;
};
} // namespace

void untangleChoices(Function &F) {
  // Fewer ways than this cost little, and may let a variable live in registers.
  constexpr unsigned ManyWays = 256;
  DenseMap<const Value *, unsigned> Ways;
  SmallVector<Instruction *> Links, Ends;
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : *Block)
      if (isLink(&I)) {
        const unsigned Count = waysTo(I, Ways);
        Ways[Links.emplace_back(&I)] = Count;
        if (Count > ManyWays && !all_of(I.users(), isLink))
          Ends.push_back(&I);
      }
  if (Ends.empty())
    return;
  Untangler Chains;
  for (Instruction *Link : Links)
    Chains.visit(*Link);
  for (Instruction *End : Ends)
    End->replaceAllUsesWith(Chains.rebuild(*End));
  SmallVector<WeakTrackingVH> Unused(make_pointer_range(instructions(F)));
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
}

} // namespace ox
