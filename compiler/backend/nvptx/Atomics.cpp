#include "backend/Atomics.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/nvptx/Lower.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace ox {

void lowerLocalAtomics(Function &F) {
  for (Instruction *Atomic : allOf<Instruction>(F)) {
    Value *Address = atomicAddress(*Atomic);
    if (!Address)
      continue;
    const auto Objects = objectsOf(Address);
    if (all_of(Objects, IsaPred<AllocaInst>)) {
      makePlain(*Atomic);
    } else if (any_of(Objects, IsaPred<AllocaInst>)) {
      IRBuilder<> Builder(Atomic);
      Instruction *Local = nullptr, *Other = nullptr;
      SplitBlockAndInsertIfThenElse(Builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_local, Address),
                                    Atomic->getIterator(), &Local, &Other);
      Instruction *Plain = Atomic->clone();
      Plain->insertBefore(Local->getIterator());
      if (!Atomic->use_empty()) {
        PHINode *Result = IRBuilder<>(Atomic).CreatePHI(Atomic->getType(), 2);
        Atomic->replaceAllUsesWith(Result);
        Result->addIncoming(Plain, Local->getParent());
        Result->addIncoming(Atomic, Other->getParent());
      }
      Atomic->moveBefore(Other->getIterator());
      makePlain(*Plain);
    }
  }
}

/// Such as "add.u32", or nothing if it takes a compare-and-swap loop.
static std::string operationOf(const AtomicRMWInst &Atomic, unsigned Bits, bool HasBFloatAdd) {
  const Type *Operand = Atomic.getType();
  auto Typed = [&](StringRef Stem) { return Bits >= 32 ? Stem.str() + std::to_string(Bits) : ""; };
  switch (Atomic.getOperation()) {
  case AtomicRMWInst::Xchg:
    return Typed("exch.b");
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub:
    return Typed("add.u");
  case AtomicRMWInst::And:
    return Typed("and.b");
  case AtomicRMWInst::Or:
    return Typed("or.b");
  case AtomicRMWInst::Xor:
    return Typed("xor.b");
  case AtomicRMWInst::Max:
    return Typed("max.s");
  case AtomicRMWInst::Min:
    return Typed("min.s");
  case AtomicRMWInst::UMax:
    return Typed("max.u");
  case AtomicRMWInst::UMin:
    return Typed("min.u");
  case AtomicRMWInst::FAdd:
    if (Operand->isBFloatTy())
      return HasBFloatAdd ? "add.noftz.bf16" : "";
    return Operand->isHalfTy() ? "add.noftz.f16" : Operand->isVectorTy() ? "" : Typed("add.f");
  default:
    return "";
  }
}

/// The qualifiers of an `atom`, after the fence that sequential consistency needs in front of it.
static std::string createQualifiers(IRBuilder<> &Builder, const Instruction &Atomic, AtomicOrdering Order,
                                    SyncScope::ID Scope) {
  static constexpr StringLiteral Scopes[] = {"cta", "gpu", "sys"};
  if (Order == AtomicOrdering::SequentiallyConsistent)
    Builder.CreateFence(Order, Scope);
  const bool Acquires = isAcquireOrStronger(Order), Releases = isReleaseOrStronger(Order);
  const unsigned Space = Atomic.getOperand(0)->getType()->getPointerAddressSpace();
  return formatv(".{0}.{1}{2}",
                 Acquires ? (Releases ? "acq_rel" : "acquire") : (Releases ? "release" : "relaxed"),
                 Scopes[static_cast<unsigned>(scopeOf(Atomic))],
                 Space == GlobalSpace   ? ".global"
                 : Space == SharedSpace ? ".shared"
                                        : "");
}

static char registerFor(const Value *V, const DataLayout &Layout) {
  const uint64_t Bits = Layout.getTypeSizeInBits(V->getType());
  return Bits == 16 ? 'h' : Bits == 32 ? 'r' : 'l';
}

static void lowerUpdate(AtomicRMWInst &Atomic, bool HasBFloatAdd) {
  const DataLayout &Layout = Atomic.getDataLayout();
  const unsigned Bits = Layout.getTypeSizeInBits(Atomic.getType());
  const std::string Operation = operationOf(Atomic, Bits, HasBFloatAdd);
  if (Operation.empty())
    return;
  IRBuilder<> Builder(&Atomic);
  const std::string Name =
      createQualifiers(Builder, Atomic, Atomic.getOrdering(), Atomic.getSyncScopeID()) + "." + Operation;
  Value *Address = Atomic.getPointerOperand();
  Value *Operand = Builder.CreateBitOrPointerCast(Atomic.getValOperand(), Builder.getIntNTy(Bits));
  if (Atomic.getOperation() == AtomicRMWInst::Sub)
    Operand = Builder.CreateNeg(Operand);
  const std::string Inputs = formatv("{0},{1}", registerFor(Address, Layout), registerFor(Operand, Layout));

  if (Atomic.use_empty() && !isAcquireOrStronger(Atomic.getOrdering()) &&
      Atomic.getOperation() != AtomicRMWInst::Xchg) {
    replaceAndErase(Atomic, createPtx(Builder, Builder.getVoidTy(), "red" + Name + " [$0], $1;", Inputs,
                                      {Address, Operand}));
    return;
  }
  Value *Old = createPtx(Builder, Operand->getType(), "atom" + Name + " $0, [$1], $2;",
                         formatv("={0},{1}", registerFor(Operand, Layout), Inputs), {Address, Operand});
  replaceAndErase(Atomic, Builder.CreateBitOrPointerCast(Old, Atomic.getType()));
}

/// LLVM swaps 16 bits through the word around them, which may reach past the end of a buffer.
static void lowerShortSwap(AtomicCmpXchgInst &Swap) {
  IRBuilder<> Builder(&Swap);
  Value *Address = Swap.getPointerOperand(), *Expected = Swap.getCompareOperand();
  const std::string Qualifiers =
      createQualifiers(Builder, Swap, Swap.getMergedOrdering(), Swap.getSyncScopeID());
  Value *Old = createPtx(Builder, Expected->getType(), "atom" + Qualifiers + ".cas.b16 $0, [$1], $2, $3;",
                         formatv("=h,{0},h,h", registerFor(Address, Swap.getDataLayout())),
                         {Address, Expected, Swap.getNewValOperand()});
  Value *Result = Builder.CreateInsertValue(PoisonValue::get(Swap.getType()), Old, 0);
  replaceAndErase(Swap, Builder.CreateInsertValue(Result, Builder.CreateICmpEQ(Old, Expected), 1));
}

void selectAtomics(Function &F, bool HasBFloatAdd) {
  for (AtomicRMWInst *Atomic : allOf<AtomicRMWInst>(F))
    lowerUpdate(*Atomic, HasBFloatAdd);
  for (AtomicRMWInst *Atomic : allOf<AtomicRMWInst>(F))
    expandToSwapLoop(*Atomic, [&](IRBuilder<> &Builder, Value *Old) {
      return buildAtomicRMWValue(Atomic->getOperation(), Builder, Old, Atomic->getValOperand());
    });
  for (AtomicCmpXchgInst *Swap : allOf<AtomicCmpXchgInst>(F))
    if (Swap->getCompareOperand()->getType()->isIntegerTy(16))
      lowerShortSwap(*Swap);
}

} // namespace ox
