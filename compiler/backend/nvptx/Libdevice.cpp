#include "backend/nvptx/Libdevice.h"
#include "backend/Prepare.h"
#include "backend/nvptx/Links.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/MemoryBuffer.h"
#include <cmath>

using namespace llvm;

namespace ox {

/// Keeps the top 64 bits and whether any other is set, which rounds as all of them do, and scales back.
static Value *wideToFloat(IRBuilder<> &Builder, Value *Integer, bool Signed, Type *Result) {
  Type *Wide = Builder.getInt128Ty(), *Half = Builder.getInt64Ty();
  Integer = Builder.CreateIntCast(Integer, Wide, Signed);
  Value *Size = Signed ? Builder.CreateBinaryIntrinsic(Intrinsic::abs, Integer, Builder.getFalse()) : Integer;
  Value *Zeros = Builder.CreateBinaryIntrinsic(
      Intrinsic::ctlz, Builder.CreateTrunc(Builder.CreateLShr(Size, 64), Half), Builder.getFalse());
  Value *Dropped = Builder.CreateSub(Builder.getInt64(64), Zeros), *Shift = Builder.CreateZExt(Dropped, Wide);
  Value *Top = Builder.CreateLShr(Size, Shift);
  Value *Sticky = Builder.CreateZExt(Builder.CreateICmpNE(Builder.CreateShl(Top, Shift), Size), Half);
  Value *Rounded = Builder.CreateUIToFP(Builder.CreateOr(Builder.CreateTrunc(Top, Half), Sticky), Result);
  Value *Scale = Builder.CreateBitCast(
      Builder.CreateShl(Builder.CreateAdd(Dropped, Builder.getInt64(1023)), 52), Builder.getDoubleTy());
  Value *Scaled = Builder.CreateFPCast(
      Builder.CreateFMul(Builder.CreateFPCast(Rounded, Scale->getType()), Scale), Result);
  return Signed ? Builder.CreateSelect(Builder.CreateIsNeg(Integer), Builder.CreateFNeg(Scaled), Scaled)
                : Scaled;
}

/// Saturates, and turns a NaN into zero.
static Value *floatToWide(IRBuilder<> &Builder, Value *Real, bool Signed, Type *Result) {
  Type *Double = Builder.getDoubleTy(), *Wide = Builder.getInt128Ty();
  Real = Builder.CreateFPCast(Real, Double);
  Value *Size = Signed ? Builder.CreateUnaryIntrinsic(Intrinsic::fabs, Real) : Real;
  auto Digit = [&](Value *V) {
    return Builder.CreateIntrinsic(Builder.getInt64Ty(), Intrinsic::fptoui_sat, V);
  };
  Value *High = Digit(Builder.CreateFMul(Size, ConstantFP::get(Double, 0x1p-64)));
  Value *Low = Digit(Builder.CreateFSub(
      Size, Builder.CreateFMul(Builder.CreateUIToFP(High, Double), ConstantFP::get(Double, 0x1p64))));
  Value *Whole =
      Builder.CreateOr(Builder.CreateShl(Builder.CreateZExt(High, Wide), 64), Builder.CreateZExt(Low, Wide));

  const unsigned Bits = Result->getIntegerBitWidth();
  Value *Negative = Builder.CreateFCmpOLT(Real, ConstantFP::getZero(Double));
  const APInt Largest = Signed ? APInt::getSignedMaxValue(Bits) : APInt::getMaxValue(Bits);
  Value *TooLarge =
      Builder.CreateFCmpOGE(Size, ConstantFP::get(Double, std::ldexp(1.0, static_cast<int>(Bits - Signed))));
  Value *Limit = Builder.getInt(Largest);
  Whole = Builder.CreateTrunc(Whole, Result);
  if (Signed) {
    Whole = Builder.CreateSelect(Negative, Builder.CreateNeg(Whole), Whole);
    Limit = Builder.CreateSelect(Negative, Builder.getInt(~Largest), Limit);
  }
  return Builder.CreateSelect(TooLarge, Limit, Whole);
}

void lowerMath(Function &F) {
  for (Instruction *I : allOf<Instruction>(F)) {
    IRBuilder<> Builder(I);
    const Type *Integer = convertedInteger(*I);
    if (isLoweredAsMath(*I)) {
      lowerMathCall(*I, "__nv_");
    } else if (Integer && Integer->getScalarSizeInBits() > 64) {
      const auto Convert = Integer == I->getType() ? floatToWide : wideToFloat;
      replaceAndErase(*I, Convert(Builder, I->getOperand(0), convertsSigned(*I), I->getType()));
    }
  }
}

/// LLVM's own pass would answer 0 for __CUDA_PREC_SQRT, and so choose approximate square roots.
static void answerReflection(Module &M, Arch Target) {
  for (const char *Name : {"__nvvm_reflect", "llvm.nvvm.reflect"}) {
    Function *Reflect = M.getFunction(Name);
    if (!Reflect)
      continue;
    for (User *Call : make_early_inc_range(Reflect->users())) {
      StringRef Question;
      getConstantStringInfo(Call->getOperand(0)->stripPointerCasts(), Question);
      const unsigned Answer =
          Question == "__CUDA_ARCH" ? Target.Number * 10 : Question.starts_with("__CUDA_PREC_");
      replaceAndErase(*cast<Instruction>(Call), ConstantInt::get(Call->getType(), Answer));
    }
  }
}

/// Thousands of copies of `sin` or `pow`, with their branches and loops, would take minutes to compile.
static void keepFrequentCalls(Module &M) {
  constexpr unsigned MostCopiedBlocks = 4000;
  for (Function &F : M) {
    if (!F.getName().starts_with("__nv_") || F.size() <= 1)
      continue;
    DenseMap<const Function *, unsigned> Blocks;
    for (const User *Call : F.users())
      Blocks[cast<Instruction>(Call)->getFunction()] += F.size();
    for (User *Call : F.users())
      if (Blocks[cast<Instruction>(Call)->getFunction()] > MostCopiedBlocks)
        cast<CallInst>(Call)->setIsNoInline();
  }
}

Error linkLibdevice(Module &M, StringRef Path, Arch Target) {
  if (any_of(M, [](const Function &F) { return F.isDeclaration() && F.getName().starts_with("__nv_"); })) {
    auto File = MemoryBuffer::getFile(Path);
    if (!File)
      return createFileError(Path, File.getError());
    if (Error Failure = linkBitcode(M, **File))
      return createFileError(Path, std::move(Failure));
  }
  answerReflection(M, Target);
  keepFrequentCalls(M);
  return Error::success();
}

} // namespace ox
