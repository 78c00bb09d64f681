// The term for each instruction. What is not modelled becomes an unknown, which is always sound.
#include "check/prove/execution/Execution.h"
#include "core/Markers.h"
#include "core/Math.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ox::prove {

static bool takesAsSigned(const Value *V, unsigned Depth) {
  return any_of(V->users(), [&](const User *Each) {
    if (const auto *Compare = dyn_cast<ICmpInst>(Each))
      return Compare->isSigned();
    switch (Operator::getOpcode(Each)) {
    case Instruction::SExt:
    case Instruction::SDiv:
    case Instruction::SRem:
    case Instruction::AShr:
      return true;
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::PHI:
    case Instruction::Select:
      return Depth > 0 && takesAsSigned(Each, Depth - 1);
    default:
      return false;
    }
  });
}

bool looksSigned(const Value *V) {
  if (isa<Constant>(V) || V->getType()->isIntegerTy(1))
    return false;
  if (takesAsSigned(V, 0))
    return true;
  const auto AsUnsigned = [](const User *Each) {
    return isa<ZExtInst>(Each) || (isa<ICmpInst>(Each) && cast<ICmpInst>(Each)->isUnsigned());
  };
  return none_of(V->users(), AsUnsigned) && takesAsSigned(V, 2);
}

Range valuesOf(const Value *V, unsigned Part) {
  if (V->getType()->isIntegerTy())
    return Range::ofType(V->getType()->getIntegerBitWidth(), looksSigned(V));
  return Range::ofType(V->getType()->isPointerTy() && Part != place::Offset ? 66 : 64, /*Signed=*/true);
}

/// An `i1` is always a condition.
static Term asType(Term T, const Type *Wanted) {
  if (!Wanted->isIntegerTy(1) || T->isCondition())
    return T;
  return wrap(T, {0, 1}) >= 1;
}

TermList Execution::countersAt(const BasicBlock *Block) const {
  TermList Counters;
  for (const Loop *L = Nest.getLoopFor(Block); L; L = L->getParentLoop())
    Counters.push_back(loop(L).Counter);
  return Counters;
}

Term Execution::unknown(Instruction &I, Symbol::Role Is, Scope Within, TermList Inputs, unsigned Part) {
  Symbol &New = Table.declare({Is, valuesOf(&I, Part), Within, I.getName().str(), &I, std::move(Inputs)});
  return asType(Table.apply(New, countersAt(I.getParent())), I.getType());
}

/// For an instruction whose result follows from its operands.
Term Execution::unknown(Instruction &I) {
  TermList Inputs;
  for (Value *Operand : I.operands())
    if (!isa<Function, InlineAsm, MetadataAsValue>(Operand))
      append_range(Inputs, partsOf(Operand));
  const bool FromData = (isa<BitCastInst>(I) && !I.getType()->isIntegerTy()) ||
                        any_of(Inputs, [](Term T) { return T->Of && T->Of->Is == Symbol::Data; }) ||
                        (isa<FCmpInst>(I) && any_of(Inputs, [](Term T) { return T->Kind == Op::Choice; }));
  return unknown(I, FromData ? Symbol::Data : Symbol::Lost, Scope::Launch, Inputs);
}

TermList Execution::constantParts(Value *V) {
  if (const auto *Number = dyn_cast<ConstantInt>(V); Number && V->getType()->isIntegerTy())
    return {Table.constant(fromBits(Number->getValue(), /*Signed=*/Number->getBitWidth() > 1))};
  const Term Zero = Table.constant(0), Name = Table.constant(static_cast<int64_t>(Values.size()));
  if (!V->getType()->isPointerTy() && !V->getType()->isIntegerTy() && !isa<UndefValue>(V))
    return {Name};
  if (isa<ConstantPointerNull, GlobalVariable, AllocaInst>(V))
    return {isa<ConstantPointerNull>(V) ? Zero : -Name - abi::max_parameter_bytes, Zero, Zero, Zero, Zero};
  TermList Parts;
  for (unsigned Part = 0; Part < (V->getType()->isPointerTy() ? place::Count : 1); ++Part)
    Parts.push_back(
        asType(Table.apply(Table.declare({Symbol::Lost, valuesOf(V, Part), Scope::Thread})), V->getType()));
  return Parts;
}

TermList Execution::partsOf(Value *V) {
  if (const auto Found = Values.find(V); Found != Values.end())
    return Found->second;
  const TermList Parts = constantParts(V);
  return Values[V] = Parts;
}

Term Execution::number(Value *V, bool Signed) {
  const unsigned Width = V->getType()->getIntegerBitWidth();
  if (Width == 1)
    return Signed ? -of(V) : of(V);
  return wrap(of(V), Range::ofType(Width, Signed));
}

Term truncatedQuotient(Term A, Term B) {
  const Term Size = choose(B >= 0, B, -B);
  const Term Result = choose(A >= 0, quotient(A, Size), -quotient(-A, Size));
  return choose(B >= 0, Result, -Result);
}

/// Null if it is not modelled. Divisors are not zero, and wide shifts are not used: see Definedness.h.
Term Execution::arithmetic(Instruction &I) {
  const auto Bare = [&](unsigned N) { return of(I.getOperand(N)); };
  const auto As = [&](unsigned N, bool Signed) { return number(I.getOperand(N), Signed); };
  const auto Shift = [&] { return power(As(1, false), I.getType()->getIntegerBitWidth()); };
  const bool IsTruth = I.getType()->isIntegerTy(1);
  const auto Bits = [&](Op Kind) {
    // An operand that may be negative is kept so, which spares a wrap.
    const auto Operand = [&](unsigned N) { return As(N, rangeOf(Bare(N)).Low < 0); };
    return bitwise(Kind, Operand(0), Operand(1));
  };
  switch (I.getOpcode()) {
  case Instruction::Add:
    return Bare(0) + Bare(1);
  case Instruction::Sub:
    return Bare(0) - Bare(1);
  case Instruction::Mul:
    return Bare(0) * Bare(1);
  case Instruction::Shl:
    return Bare(0) * Shift();
  case Instruction::LShr:
  case Instruction::AShr:
    return quotient(As(0, I.getOpcode() == Instruction::AShr), Shift());
  case Instruction::UDiv:
    return quotient(As(0, false), As(1, false));
  case Instruction::URem:
    return remainder(As(0, false), As(1, false));
  case Instruction::SDiv:
    return truncatedQuotient(As(0, true), As(1, true));
  case Instruction::SRem: {
    const Term A = As(0, true), B = As(1, true), Size = choose(B >= 0, B, -B);
    return choose(A >= 0, remainder(A, Size), -remainder(-A, Size));
  }
  case Instruction::And:
    return IsTruth ? both(Bare(0), Bare(1)) : Bits(Op::BitAnd);
  case Instruction::Or:
    return IsTruth ? either(Bare(0), Bare(1)) : Bits(Op::BitOr);
  case Instruction::Xor:
    return IsTruth ? choose(Bare(1), negate(Bare(0)), Bare(0)) : Bits(Op::BitXor);
  case Instruction::Trunc:
    return Bare(0);
  case Instruction::ZExt:
  case Instruction::SExt:
    return As(0, isa<SExtInst>(I));
  default:
    return {};
  }
}

Term Execution::compare(ICmpInst &Compare) {
  Value *Left = Compare.getOperand(0), *Right = Compare.getOperand(1);
  if (Left->getType()->isPointerTy()) {
    const TermList A = partsOf(Left), B = partsOf(Right);
    const Term Other = unknown(Compare, Symbol::Lost, Scope::Thread);
    if (!Compare.isEquality())
      return Other;
    TermList SameObject;
    for (unsigned Part = 0; Part < place::Offset; ++Part)
      SameObject.push_back(equal(A[Part], B[Part]));
    const Term Same = equal(wrap(A[place::Offset] - B[place::Offset], Range::ofType(64, true)), 0);
    return choose(Table.all(SameObject), Compare.isTrueWhenEqual() ? Same : negate(Same), Other);
  }
  const bool Signed = Compare.isEquality() ? looksSigned(Left) || looksSigned(Right) : Compare.isSigned();
  const Term A = number(Left, Signed), B = number(Right, Signed);
  switch (Compare.getUnsignedPredicate()) {
  case CmpInst::ICMP_EQ:
    return equal(A, B);
  case CmpInst::ICMP_NE:
    return negate(equal(A, B));
  case CmpInst::ICMP_ULT:
    return A < B;
  case CmpInst::ICMP_ULE:
    return A <= B;
  case CmpInst::ICMP_UGT:
    return B < A;
  default:
    return B <= A;
  }
}

static Term reverseBits(Term T, unsigned Width) {
  const Term Two = T.constant(2);
  Term Result = T.constant(0);
  for (unsigned Bit = 0; Bit < rangeOf(T).magnitudeBits(); ++Bit)
    Result = Result + remainder(quotient(T, T.constant(powerOfTwo(Bit))), Two) * powerOfTwo(Width - 1 - Bit);
  return Result;
}

Term Execution::call(CallInst &Call) {
  const auto Argument = [&](unsigned N, bool Signed = false) {
    return number(Call.getArgOperand(N), Signed);
  };
  switch (markerOf(&Call)) {
  case Marker::coordinate:
    return Grid.coordinate(constantArgument<detail::coordinate>(Call, 0), constantArgument(Call, 1));
  case Marker::extent:
    return Grid.extent(constantArgument(Call, 0) - 1, constantArgument(Call, 1));
  case Marker::stride:
  case Marker::arch:
    return unknown(Call, Symbol::Data, Scope::Launch);
  case Marker::ballot:
    return unknown(Call, Symbol::Lost, Scope::Warp);
  case Marker::shuffle: {
    // A lane whose source does not exist keeps its own value.
    const bool SourceExists =
        Argument(2).is(0) || (K.hasExactBlock() && K.maxThreads() % abi::warp_size == 0);
    const bool Broadcasts =
        SourceExists && constantArgument<detail::shuffle_mode>(Call, 0) == detail::shuffle_mode::index;
    return unknown(Call, Symbol::Lost, Broadcasts ? Scope::Warp : Scope::Thread, {Argument(2)});
  }
  default:
    break;
  }
  if (Call.getType()->isIntegerTy()) {
    const unsigned Width = Call.getType()->getIntegerBitWidth();
    if (const auto *Extreme = dyn_cast<MinMaxIntrinsic>(&Call)) {
      const Term A = Argument(0, Extreme->isSigned()), B = Argument(1, Extreme->isSigned());
      return ICmpInst::isLT(Extreme->getPredicate()) ? minimum(A, B) : maximum(A, B);
    }
    switch (Call.getIntrinsicID()) {
    case Intrinsic::abs:
      return maximum(Argument(0, true), -Argument(0, true));
    case Intrinsic::bitreverse:
      return reverseBits(Argument(0), Width);
    case Intrinsic::ctpop:
    case Intrinsic::ctlz:
    case Intrinsic::cttz:
      return remainder(unknown(Call), Table.constant(Width + 1));
    default:
      break;
    }
  }
  const Function *Callee = Call.getCalledFunction();
  const bool IsPure = Callee
                          ? isTriviallyVectorizable(Call.getIntrinsicID()) || isa<WithOverflowInst>(Call) ||
                                isMathFunction(*Callee)
                          : Call.isInlineAsm() && Call.doesNotAccessMemory() && !Call.mayHaveSideEffects() &&
                                !cast<InlineAsm>(Call.getCalledOperand())->hasSideEffects();
  return IsPure && none_of(Call.args(), [](const Value *Each) { return Each->getType()->isPointerTy(); })
             ? unknown(Call)
             : unknown(Call, Symbol::Lost, Scope::Thread);
}

TermList Execution::compute(Instruction &I) {
  TermList Parts;
  if (auto *Select = dyn_cast<SelectInst>(&I); Select && Select->getCondition()->getType()->isIntegerTy()) {
    for (const auto [A, B] : zip(partsOf(Select->getTrueValue()), partsOf(Select->getFalseValue())))
      Parts.push_back(choose(of(Select->getCondition()), A, B));
  } else if (isa<FreezeInst>(I)) {
    Parts = partsOf(I.getOperand(0));
  } else if (I.getType()->isPointerTy()) {
    Parts = address(I);
    for (unsigned Part = Parts.size(); Part < place::Count; ++Part)
      Parts.push_back(unknown(I, Symbol::Lost, Scope::Thread, {}, Part));
  } else if (auto *Load = dyn_cast<LoadInst>(&I)) {
    Parts = {load(*Load)};
  } else if (auto *Call = dyn_cast<CallInst>(&I)) {
    Parts = {call(*Call)};
  } else if (isa<ICmpInst>(I) && I.getType()->isIntegerTy()) {
    Parts = {compare(cast<ICmpInst>(I))};
  } else if (const Term Exact = I.getType()->isIntegerTy() ? arithmetic(I) : Term()) {
    Parts = {Exact};
  } else {
    // An address may differ between threads even where its terms do not.
    const bool IsPure = !I.mayReadOrWriteMemory() && none_of(I.operands(), [](const Value *Each) {
      return Each->getType()->isPtrOrPtrVectorTy();
    });
    Parts = {IsPure ? unknown(I) : unknown(I, Symbol::Lost, Scope::Thread)};
  }
  for (auto [Part, T] : enumerate(Parts))
    T = isUnwieldy(T) ? unknown(I, Symbol::Lost, Scope::Launch, {T}, Part) : asType(T, I.getType());
  return Parts;
}

} // namespace ox::prove
