// `out[row * n + col]` is free of races only while the index does not wrap, which takes a huge launch. Where
// a proof needs that, the access checks it at run time.
#ifndef OX_CHECK_PROVE_OVERFLOW_H
#define OX_CHECK_PROVE_OVERFLOW_H

#include "check/prove/execution/Execution.h"
#include "llvm/IR/IRBuilder.h"
#include <set>

namespace ox::prove {

class OverflowCheck {
public:
  /// For the coordinates of an `element` marker. It leaves out what wraps in a modest launch too.
  /// A `Deep` check also covers the operands of divisions, bit operations and choices.
  OverflowCheck(Execution &Run, llvm::CallInst &Element, bool Deep);

  /// What holds once the check has passed.
  Term fact() const { return Fact; }
  const llvm::CallInst &element() const { return Element; }
  /// Changes the kernel, so the proofs must be over.
  void insert();

private:
  enum class Sign : std::uint8_t { Signed, Unsigned, Either };
  /// An integer as it would be if nothing wrapped.
  struct Exact {
    Term Value;
    bool IsComputed; ///< From the exact values of its operands; otherwise it is taken as it is.
  };
  struct Limit {
    llvm::Value *Of;
    Range Allowed;
  };

  llvm::SmallVector<llvm::Value *, 2> inputsOf(llvm::Value *V) const;
  Exact exact(llvm::Value *V);
  Term compute(llvm::Instruction &I, llvm::ArrayRef<llvm::Value *> Inputs);
  void limit(llvm::Value *V, Sign Wanted, bool IsOperand);
  llvm::Value *widen(llvm::Value *V);
  llvm::Value *widenComputed(llvm::Instruction &I);

  Execution &Run;
  llvm::CallInst &Element;
  bool Deep;
  llvm::DenseMap<llvm::Value *, Exact> Values;
  std::set<std::tuple<llvm::Value *, Sign, bool>> Limited;
  llvm::SmallVector<Limit> Limits;
  llvm::SetVector<llvm::PHINode *> Advancing;
  Term Fact;

  llvm::DenseMap<llvm::Value *, llvm::Value *> Wide;
  llvm::SmallVector<llvm::Value *> Overflows;
};

} // namespace ox::prove

#endif
