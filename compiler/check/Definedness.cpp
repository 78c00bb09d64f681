#include "check/Definedness.h"
#include "core/Annotations.h"
#include "core/Markers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ox {

static Constant *withoutUndef(Constant *C) {
  if (isa<UndefValue>(C))
    return Constant::getNullValue(C->getType());
  if (!isa<ConstantAggregate>(C))
    return C;
  SmallVector<Constant *> Parts;
  for (Value *Part : C->operands())
    Parts.push_back(withoutUndef(cast<Constant>(Part)));
  if (auto *Struct = dyn_cast<StructType>(C->getType()))
    return ConstantStruct::get(Struct, Parts);
  if (auto *Array = dyn_cast<ArrayType>(C->getType()))
    return ConstantArray::get(Array, Parts);
  return ConstantVector::get(Parts);
}

void makeDefined(GlobalVariable &Constant) {
  Constant.setInitializer(withoutUndef(Constant.getInitializer()));
}

/// Keeps only what says how an argument is passed.
static AttributeList withoutPromises(const AttributeList &Old, unsigned Arguments, LLVMContext &Context) {
  AttributeList New;
  for (unsigned I = 0; I < Arguments; ++I) {
    for (const Attribute::AttrKind Extension : {Attribute::ZExt, Attribute::SExt})
      if (Old.hasParamAttr(I, Extension))
        New = New.addParamAttribute(Context, I, Extension);
    if (Old.hasParamAttr(I, Attribute::ByVal))
      New = New.addParamAttributes(Context, I,
                                   AttrBuilder(Context)
                                       .addByValAttr(Old.getParamByValType(I))
                                       .addAlignmentAttr(Old.getParamAlignment(I)));
  }
  for (const StringRef Kept : {StringRef("ox-text"), StringRef(annotation::ExternalFunction),
                               StringRef(annotation::LibraryFunction)})
    if (Old.hasFnAttr(Kept))
      New = New.addFnAttribute(Context, Old.getFnAttr(Kept));
  return New.addFnAttribute(Context, Attribute::NoUnwind);
}

static void dropPromises(Instruction &I) {
  const bool Contracts = isa<FPMathOperator>(I) && I.hasAllowContract();
  I.dropPoisonGeneratingFlags();
  if (isa<FPMathOperator>(I)) {
    I.copyFastMathFlags(FastMathFlags());
    I.setHasAllowContract(Contracts);
  }

  // Of a loop's properties only the unroll pragmas stay: the others promise progress or independence.
  if (MDNode *Loop = I.getMetadata(LLVMContext::MD_loop))
    I.setMetadata(LLVMContext::MD_loop,
                  makePostTransformationMetadata(
                      I.getContext(), Loop,
                      {"llvm.loop.mustprogress", "llvm.loop.parallel_accesses", "llvm.loop.vectorize"}, {}));
  I.dropUnknownNonDebugMetadata({LLVMContext::MD_loop});

  if (auto *Call = dyn_cast<CallBase>(&I); Call && !isa<IntrinsicInst>(Call))
    Call->setAttributes(withoutPromises(Call->getAttributes(), Call->arg_size(), I.getContext()));
  else if (Call && !isa<MemIntrinsic>(Call))
    Call->setAttributes({});
  for (Use &Operand : I.operands())
    if (auto *C = dyn_cast<Constant>(Operand))
      Operand = withoutUndef(C);
}

static void zero(IRBuilderBase &Builder, AllocaInst &Variable) {
  const std::optional<TypeSize> Size = Variable.getAllocationSize(Variable.getDataLayout());
  if (!Size)
    return;
  Value *Start = &Variable;
  if (any_of(Variable.users(), [](const User *Each) { return markerOf(Each) == Marker::guard; }))
    Start = createMarker(Builder, Marker::granted, Start->getType(), {Start, Builder.getInt32(0)});
  if (Variable.getAllocatedType()->isSingleValueType() && !Variable.isArrayAllocation())
    Builder.CreateAlignedStore(Constant::getNullValue(Variable.getAllocatedType()), &Variable,
                               Variable.getAlign());
  else
    Builder.CreateMemSet(Start, Builder.getInt8(0), *Size, Variable.getAlign());
}

/// Every variable starts as zero and lives as long as the thread.
static void defineVariables(Function &F) {
  BasicBlock &Entry = F.getEntryBlock();
  const BasicBlock::iterator Start = Entry.getFirstNonPHIOrDbgOrAlloca();
  SmallVector<AllocaInst *> Variables;
  bool IsPastStart = false;
  for (Instruction &I : make_early_inc_range(Entry)) {
    IsPastStart |= &I == &*Start;
    if (auto *Variable = dyn_cast<AllocaInst>(&I); Variable && Variable->isStaticAlloca()) {
      if (IsPastStart)
        Variable->moveBefore(Entry.begin());
      Variables.push_back(Variable);
    }
  }
  IRBuilder<> AtStart(&Entry, Start);
  for (AllocaInst *Variable : Variables) {
    bool Scoped = false;
    for (User *Each : SmallVector<User *>(Variable->users()))
      if (auto *Scope = dyn_cast<LifetimeIntrinsic>(Each);
          Scope && Scope->getIntrinsicID() == Intrinsic::lifetime_start) {
        IRBuilder<> Builder(Scope);
        zero(Builder, *Variable);
        Scoped = true;
      }
    if (!Scoped)
      zero(AtStart, *Variable);
  }
}

static void refuseIf(IRBuilderBase &Builder, Value *Bad, StringRef Why) {
  if (match(Bad, m_Zero()))
    return;
  createCheck(Builder, Builder.CreateNot(Bad->getType()->isVectorTy() ? Builder.CreateOrReduce(Bad) : Bad),
              abi::site_kind::message, Why);
}

static void defineDivision(IRBuilderBase &Builder, Instruction &Division) {
  Value *Divisor = Division.getOperand(1);
  Type *T = Divisor->getType();
  Value *Bad = Builder.CreateIsNull(Divisor);
  refuseIf(Builder, Bad, "integer division by zero");
  Value *ByMinusOne = Builder.CreateICmpEQ(Divisor, Constant::getAllOnesValue(T));
  if (is_contained({Instruction::SDiv, Instruction::SRem}, Division.getOpcode()) &&
      !match(ByMinusOne, m_Zero())) {
    Constant *Least = ConstantInt::get(T, APInt::getSignedMinValue(T->getScalarSizeInBits()));
    Value *Overflows = Builder.CreateAnd(ByMinusOne, Builder.CreateICmpEQ(Division.getOperand(0), Least));
    refuseIf(Builder, Overflows, "integer division overflows");
    Bad = Builder.CreateOr(Bad, Overflows);
  }
  // The checks are not branches yet, so the division must be defined without them.
  Division.setOperand(1, Builder.CreateSelect(Bad, ConstantInt::get(T, 1), Divisor));
}

/// A shift by the width or more shifts everything out, as in PTX.
static Value *defineShift(IRBuilderBase &Builder, Instruction &Shift) {
  Type *T = Shift.getType();
  Constant *Most = ConstantInt::get(T, T->getScalarSizeInBits() - 1);
  Value *Fits = Builder.CreateICmpULE(Shift.getOperand(1), Most);
  if (match(Fits, m_One()))
    return nullptr;
  Value *Rest = Shift.getOpcode() == Instruction::AShr ? Builder.CreateAShr(Shift.getOperand(0), Most)
                                                       : Constant::getNullValue(T);
  return Builder.CreateSelect(Fits, Builder.Insert(Shift.clone()), Rest);
}

static void defineLane(IRBuilderBase &Builder, Instruction &I) {
  Use &Lane = I.getOperandUse(I.getNumOperands() - 1);
  Value *Index = Builder.CreateSExtOrTrunc(Lane, Builder.getInt64Ty());
  Value *Size = Builder.getInt64(cast<FixedVectorType>(I.getOperand(0)->getType())->getNumElements());
  Value *Fits = Builder.CreateICmpULT(Index, Size);
  if (match(Fits, m_One()))
    return;
  createCheck(Builder, Fits, abi::site_kind::bounds, "", Index, Size);
  Lane = Builder.CreateSelect(Fits, Index, Builder.getInt64(0));
}

/// Returns whether the call is gone.
static bool defineIntrinsic(IRBuilderBase &Builder, IntrinsicInst &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::ctlz:
  case Intrinsic::cttz:
  case Intrinsic::abs:
    Call.setArgOperand(1, Builder.getFalse());
    return false;
  case Intrinsic::is_constant:
    Call.replaceAllUsesWith(Builder.getFalse());
    return true;
  case Intrinsic::objectsize:
    Call.replaceAllUsesWith(
        ConstantInt::getSigned(Call.getType(), match(Call.getArgOperand(1), m_One()) ? 0 : -1));
    return true;
  case Intrinsic::expect:
  case Intrinsic::expect_with_probability:
  case Intrinsic::annotation:
  case Intrinsic::ptr_annotation:
  case Intrinsic::launder_invariant_group:
  case Intrinsic::strip_invariant_group:
    Call.replaceAllUsesWith(Call.getArgOperand(0));
    return true;
  case Intrinsic::assume:
  case Intrinsic::lifetime_start:
  case Intrinsic::lifetime_end:
  case Intrinsic::invariant_start:
  case Intrinsic::var_annotation:
  case Intrinsic::prefetch:
    return Call.use_empty();
  default:
    return false;
  }
}

static void define(Instruction &I) {
  IRBuilder<> Builder(&I);
  Value *Replacement = nullptr;
  if (I.isIntDivRem()) {
    defineDivision(Builder, I);
  } else if (I.isShift()) {
    Replacement = defineShift(Builder, I);
  } else if (isa<FPToSIInst, FPToUIInst>(I)) {
    Replacement = Builder.CreateIntrinsic(isa<FPToSIInst>(I) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
                                          {I.getType(), I.getOperand(0)->getType()}, I.getOperand(0));
  } else if (isa<InsertElementInst>(I) && I.getOperand(1)->getType() != I.getType()->getScalarType()) {
    // Clang 22 makes invalid IR of it.
    createRefusal(Builder, Diag::Unsupported, "an assignment to one element of a vector of bool");
    Replacement = I.getOperand(0);
  } else if (isa<ExtractElementInst, InsertElementInst>(I)) {
    defineLane(Builder, I);
  } else if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I)) {
    SmallVector<int> Mask(Shuffle->getShuffleMask());
    replace(Mask, PoisonMaskElem, 0);
    Shuffle->setShuffleMask(Mask);
  } else if (const auto *Variable = dyn_cast<AllocaInst>(&I); Variable && !Variable->isStaticAlloca()) {
    // Even if its length turned out to be constant, nothing would have given it a value.
    createRefusal(Builder, Diag::Unsupported, "an array whose length is known only at run time");
  } else if (auto *Fence = dyn_cast<FenceInst>(&I);
             Fence && Fence->getSyncScopeID() == SyncScope::SingleThread) {
    // A device has no signals.
    Fence->eraseFromParent();
  } else if (isa<UnreachableInst>(I)) {
    createCheck(Builder, Builder.getFalse(), abi::site_kind::message,
                "unreachable code was reached, such as the end of a function that must return a value");
  } else if (auto *Call = dyn_cast<IntrinsicInst>(&I); Call && defineIntrinsic(Builder, *Call)) {
    I.eraseFromParent();
  }
  if (Replacement) {
    I.replaceAllUsesWith(Replacement);
    I.eraseFromParent();
  }
}

void makeDefined(Function &F) {
  if (F.isIntrinsic() || markerOf(&F) != Marker::None)
    return;
  F.setAttributes(withoutPromises(F.getAttributes(), F.arg_size(), F.getContext()));
  if (F.isDeclaration())
    return;
  F.setPersonalityFn(nullptr);
  F.addFnAttr(Attribute::NullPointerIsValid);
  F.setConvergent();

  // A constant expression has flags too.
  SetVector<Constant *> Expressions;
  for (Instruction &I : instructions(F))
    for (Value *Operand : I.operands())
      if (auto *Expression = dyn_cast<ConstantExpr>(Operand))
        Expressions.insert(Expression);
  convertUsersOfConstantsToInstructions(Expressions.getArrayRef(), &F, /*RemoveDeadConstants=*/false,
                                        /*IncludeSelf=*/true);

  defineVariables(F);
  for (Instruction &I : instructions(F))
    dropPromises(I);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    define(I);
}

} // namespace ox
