#include "backend/Prepare.h"
#include "core/Passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using ox::detail::coordinate;

namespace ox {

void foldMarker(Function &F, Marker Which, unsigned Result, PassRunner &Passes) {
  lowerCalls(F, Which, [&](IRBuilder<> &Builder, CallInst &) { return Builder.getInt32(Result); });
  Passes.run(F, "sccp,instsimplify,sccp,unreachableblockelim,adce");
}

void foldArch(Function &F, unsigned Code, PassRunner &Passes) {
  if (callsTo(F, Marker::arch).empty() && callsTo(F, Marker::needs).empty())
    return;
  foldMarker(F, Marker::arch, Code, Passes);
}

/// The values that a coordinate can have.
static ConstantRange rangeOf(const Kernel &K, coordinate Which, unsigned Axis) {
  const uint64_t Most = K.maxThreads(Axis), Least = K.hasExactBlock() ? Most : 1;
  const uint64_t Blocks =
      K.usesAxis(Axis) ? std::min<uint64_t>(abi::max_axis_threads / Least, UINT32_MAX) : 1;
  auto Between = [](uint64_t Low, uint64_t High) {
    return ConstantRange(APInt(32, Low), APInt(32, High) + 1);
  };
  switch (Which) {
  case coordinate::thread:
    return Between(0, Most - 1);
  case coordinate::block:
    return Between(0, Blocks - 1);
  case coordinate::block_size:
    return Between(Least, Most);
  case coordinate::grid_size:
    return Between(1, Blocks);
  }
  llvm_unreachable("the front end validates coordinates");
}

static Value *constrain(CallInst &Coordinate, const Kernel &K) {
  const ConstantRange Range =
      rangeOf(K, constantArgument<coordinate>(Coordinate, 0), constantArgument(Coordinate, 1));
  if (const APInt *Only = Range.getSingleElement())
    return ConstantInt::get(Coordinate.getType(), *Only);
  Coordinate.addRangeRetAttr(Range);
  Coordinate.addRetAttr(Attribute::NoUndef);
  Coordinate.getCalledFunction()->addFnAttr(Attribute::Speculatable);
  return &Coordinate;
}

static bool isCoordinate(const Value *V, coordinate Which, unsigned Axis) {
  return markerOf(V) == Marker::coordinate && constantArgument<coordinate>(*cast<CallInst>(V), 0) == Which &&
         constantArgument(*cast<CallInst>(V), 1) == Axis;
}

/// Ranges cannot say that block * block_size + thread fits in 32 bits when the size is not fixed.
static void markGridPosition(CallInst &Block) {
  const unsigned Axis = constantArgument(Block, 1);
  auto Combines = [&](User *U, unsigned Opcode, const Value *Known, coordinate Other) {
    const auto *Operation = dyn_cast<BinaryOperator>(U);
    return Operation && Operation->getOpcode() == Opcode &&
           isCoordinate(Operation->getOperand(Operation->getOperand(0) == Known), Other, Axis);
  };
  for (User *Product : Block.users()) {
    if (!Combines(Product, Instruction::Mul, &Block, coordinate::block_size))
      continue;
    cast<Instruction>(Product)->setHasNoUnsignedWrap();
    for (User *Sum : Product->users())
      if (Combines(Sum, Instruction::Add, Product, coordinate::thread))
        cast<Instruction>(Sum)->setHasNoUnsignedWrap();
  }
}

void applyContract(Function &F, const Kernel &K) {
  const auto Calls = callsTo(F, Marker::coordinate);
  for (CallInst *Call : Calls)
    if (constantArgument<coordinate>(*Call, 0) == coordinate::block)
      markGridPosition(*Call);
  for (CallInst *Call : Calls)
    if (Value *Known = constrain(*Call, K); Known != Call)
      replaceAndErase(*Call, Known);
}

void forbidContraction(Function &F) {
  for (Instruction *I : allOf<Instruction>(F)) {
    if (isa<FPMathOperator>(I))
      I->setHasAllowContract(false);
    if (auto *Call = dyn_cast<IntrinsicInst>(I); Call && Call->getIntrinsicID() == Intrinsic::fmuladd) {
      IRBuilder<> Builder(Call);
      Value *Product = Builder.CreateFMul(Call->getArgOperand(0), Call->getArgOperand(1));
      replaceAndErase(*Call, Builder.CreateFAdd(Product, Call->getArgOperand(2)));
    }
  }
}

bool isThreadCoordinate(const Value *V) {
  return markerOf(V) == Marker::coordinate &&
         constantArgument<coordinate>(*cast<CallInst>(V), 0) == coordinate::thread;
}

Value *createConstrained(IRBuilderBase &Builder, const Kernel &K, coordinate Which, unsigned Axis) {
  auto *Call = cast<CallInst>(createCoordinate(Builder, Which, Axis));
  Value *Known = constrain(*Call, K);
  if (Known != Call)
    Call->eraseFromParent();
  return Known;
}

Value *createThreadNumber(IRBuilderBase &Builder, const Kernel &K) {
  Value *Number = createConstrained(Builder, K, coordinate::thread, 2);
  for (const unsigned Axis : {1, 0}) {
    Value *Rows = Builder.CreateNUWMul(Number, createConstrained(Builder, K, coordinate::block_size, Axis));
    Number = Builder.CreateNUWAdd(Rows, createConstrained(Builder, K, coordinate::thread, Axis));
  }
  return Number;
}

Value *createBlockThreads(IRBuilderBase &Builder, const Kernel &K) {
  Value *Count = createConstrained(Builder, K, coordinate::block_size, 0);
  for (const unsigned Axis : {1, 2})
    Count = Builder.CreateNUWMul(Count, createConstrained(Builder, K, coordinate::block_size, Axis));
  return Count;
}

Value *createLaneCount(IRBuilderBase &Builder, const Kernel &K, Value *First) {
  Value *Full = Builder.getInt32(abi::warp_size);
  if (K.hasExactBlock() && K.maxThreads() % abi::warp_size == 0)
    return Full;
  if (!First)
    First = Builder.CreateAnd(createThreadNumber(Builder, K), -abi::warp_size);
  Value *Left = Builder.CreateNUWSub(createBlockThreads(Builder, K), First);
  return Builder.CreateBinaryIntrinsic(Intrinsic::umin, Left, Full);
}

Value *createLaneMask(IRBuilderBase &Builder, const Kernel &K) {
  Value *Missing = Builder.CreateSub(Builder.getInt32(abi::warp_size), createLaneCount(Builder, K));
  return Builder.CreateLShr(Builder.getInt32(UINT32_MAX), Missing);
}

void markInvariant(LoadInst &Load) {
  Load.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Load.getContext(), {}));
}

LoadInst *createFixedLoad(IRBuilderBase &Builder, Type *Loaded, Value *Base, uint64_t Offset) {
  LoadInst *Load = Builder.CreateLoad(Loaded, Builder.CreateInBoundsPtrAdd(Base, Builder.getInt64(Offset)));
  markInvariant(*Load);
  return Load;
}

SmallVector<const Value *> objectsOf(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return Objects;
}

bool isRepeatable(const Instruction &I) {
  auto NeverChanges = [&](const Value *Object) {
    const auto *Table = dyn_cast<GlobalVariable>(Object);
    return Table ? Table->isConstant() : Object == I.getFunction()->getArg(0);
  };
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return Load->isSimple() && (Load->hasMetadata(LLVMContext::MD_invariant_load) ||
                                all_of(objectsOf(Load->getPointerOperand()), NeverChanges));
  if (isa<FreezeInst>(I))
    return !isa<UndefValue>(I.getOperand(0));
  return !I.mayReadFromMemory() && !I.mayHaveSideEffects();
}

const Region *regionOf(const Value *Object, const Kernel &K) {
  if (markerOf(Object) != Marker::region_base)
    return nullptr;
  return &K.Regions[constantArgument(*cast<CallInst>(Object), 0)];
}

std::string quotedNeed(const CallInst &Needs) {
  StringRef Name;
  getConstantStringInfo(Needs.getArgOperand(0), Name);
  return "'" + Name.str() + "'";
}

bool isExternal(const Function &F) { return F.hasFnAttribute("ox-external"); }

Function *externalCallee(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && isExternal(*Callee) ? Callee : nullptr;
}

} // namespace ox
