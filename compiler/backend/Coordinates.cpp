#include "backend/Coordinates.h"
#include "backend/Prepare.h"
#include "llvm/IR/ConstantRange.h"

using namespace llvm;
using ox::detail::coordinate;

namespace ox {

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

} // namespace ox
