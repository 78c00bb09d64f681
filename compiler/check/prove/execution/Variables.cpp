// Local arrays. Their contents are not followed, only whether all threads fill them alike.
#include "check/Provenance.h"
#include "check/prove/execution/Execution.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ox::prove {

Term Execution::history(AllocaInst &Variable) {
  Symbol *&Known = Histories[&Variable];
  if (!Known)
    Known = &Table.declare({Symbol::Lost, {0, 1}});
  return Table.apply(*Known);
}

/// What writes to the variable, unless its address escapes.
static std::optional<SmallVector<Instruction *>> writersOf(AllocaInst &Variable) {
  SmallVector<Instruction *> Writers;
  SmallSetVector<Value *, 8> Pointers;
  Pointers.insert(&Variable);
  for (size_t I = 0; I < Pointers.size(); ++I)
    for (const Use &Each : Pointers[I]->uses()) {
      auto *User = cast<Instruction>(Each.getUser());
      const SmallVector<Access, 2> Sides = accessesOf(*User);
      const auto *Side = find_if(Sides, [&](const Access &A) { return A.Pointer == &Each; });
      if (isa<GetElementPtrInst, PHINode, SelectInst>(User))
        Pointers.insert(User);
      else if (Side == Sides.end() && !isa<ICmpInst>(User))
        return std::nullopt;
      else if (Side != Sides.end() && Side->Writes)
        Writers.push_back(User);
    }
  return Writers;
}

/// Whether its operands alone decide what it writes.
static bool isPlain(Instruction &Writer) {
  if (auto *Copy = dyn_cast<MemTransferInst>(&Writer))
    return all_of(trace(Copy->getRawSource(), Writer.getDataLayout()), [](const Source &From) {
      return From.Is == Source::Constant || From.Is == Source::Parameter;
    });
  return isa<MemSetInst>(Writer) ||
         (isa<StoreInst>(Writer) && !Writer.getOperand(0)->getType()->isPointerTy());
}

void Execution::describeVariables() {
  for (const auto &[Variable, History] : Histories) {
    const auto Writers = writersOf(*Variable);
    if (!Writers || !all_of(*Writers, [](Instruction *Each) { return isPlain(*Each); })) {
      History->Within = Scope::Thread;
      continue;
    }
    for (Instruction *Writer : *Writers) {
      for (Value *Operand : Writer->operands())
        if (!isa<Function>(Operand))
          append_range(History->Inputs, partsOf(Operand));
      for (const BasicBlock *Block = Writer->getParent(); Block; Block = block(Block).Parent) {
        History->Inputs.push_back(block(Block).Reached);
        if (Nest.isLoopHeader(Block))
          History->Inputs.push_back(loop(Nest.getLoopFor(Block)).Continues);
      }
    }
  }
}

} // namespace ox::prove
