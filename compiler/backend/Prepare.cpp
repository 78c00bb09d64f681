#include "backend/Prepare.h"
#include "core/Passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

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
