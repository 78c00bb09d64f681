#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/nvptx/Lower.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ox {

using BlockSet = SmallPtrSet<const BasicBlock *, 16>;

/// The blocks from which every path fails.
static BlockSet doomedBlocks(Function &F) {
  BlockSet Doomed;
  for (const BasicBlock *Block : post_order(&F))
    if (!isa<ReturnInst>(Block->getTerminator()) &&
        all_of(successors(Block), [&](const BasicBlock *Next) { return Doomed.contains(Next); }))
      Doomed.insert(Block);
  return Doomed;
}

/// Failures behind one branch of the hot path share their report. If all did, ptxas would move the setting up
/// of its operands into the hot path.
static void shareReports(Function &F, const BlockSet &Doomed) {
  MapVector<const BasicBlock *, SmallVector<CallInst *>> Behind;
  for (CallInst *Fail : callsTo(F, Marker::fail)) {
    const BasicBlock *Root = Fail->getParent();
    while (Doomed.contains(Root->getUniquePredecessor()))
      Root = Root->getUniquePredecessor();
    Behind[Root].push_back(Fail);
  }
  for (const auto &[Root, Fails] : Behind) {
    if (Fails.size() == 1)
      continue;
    IRBuilder<> Builder(BasicBlock::Create(F.getContext(), "", &F));
    Builder.SetCurrentDebugLocation(Fails.front()->getDebugLoc());
    SmallVector<Value *> Operands;
    for (const Use &Argument : Fails.front()->args()) {
      PHINode *Phi = Builder.CreatePHI(Argument->getType(), Fails.size());
      for (CallInst *Fail : Fails)
        Phi->addIncoming(Fail->getArgOperand(Argument.getOperandNo()), Fail->getParent());
      Operands.push_back(Phi);
    }
    createMarker(Builder, Marker::fail, Builder.getVoidTy(), Operands);
    Builder.CreateUnreachable();
    for (CallInst *Fail : Fails) {
      BasicBlock *Ending = Fail->getParent();
      changeToUnreachable(Fail);
      ReplaceInstWithInst(Ending->getTerminator(), BranchInst::Create(Builder.GetInsertBlock()));
    }
  }
}

/// A report takes numbers of 64 bits. LLVM would widen them where they are made, in the hot path.
static void widenLate(Function &F, const BlockSet &Doomed) {
  for (CastInst *Extension : allOf<CastInst>(F)) {
    if (!isa<ZExtInst, SExtInst>(Extension) || !Extension->getSrcTy()->isIntegerTy(32) ||
        !Extension->getDestTy()->isIntegerTy(64))
      continue;
    DenseMap<BasicBlock *, Value *> Copies;
    for (Use &U : make_early_inc_range(Extension->uses())) {
      const auto *Phi = dyn_cast<PHINode>(U.getUser());
      BasicBlock *Using = Phi ? Phi->getIncomingBlock(U) : cast<Instruction>(U.getUser())->getParent();
      if (!Doomed.contains(Using) || Using == Extension->getParent())
        continue;
      IRBuilder<> Builder(Using, Using->getFirstInsertionPt());
      Value *&Copy = Copies[Using];
      if (!Copy)
        Copy = createPurePtx(Builder, Extension->getType(),
                             isa<SExtInst>(Extension) ? "cvt.s64.s32 $0, $1;" : "cvt.u64.u32 $0, $1;", "=l,r",
                             Extension->getOperand(0));
      U = Copy;
    }
  }
}

/// Instruction selection would turn `i < a && i < b` into `i < min(a, b)`, which is longer in 64 bits.
static void keepComparisonsApart(Value *Test) {
  Value *Left = nullptr, *Right = nullptr;
  const bool IsAnd = match(Test, m_LogicalAnd(m_Value(Left), m_Value(Right)));
  if (!IsAnd && !match(Test, m_LogicalOr(m_Value(Left), m_Value(Right))))
    return;
  IRBuilder<> Builder(cast<Instruction>(Test));
  CallInst *Call =
      createPurePtx(Builder, Test->getType(), IsAnd ? "and.pred $0, $1, $2;" : "or.pred $0, $1, $2;",
                    "=b,b,b", {Left, Right});
  replaceAndErase(*cast<Instruction>(Test), Call);
  for (const unsigned Side : {0, 1})
    keepComparisonsApart(Call->getArgOperand(Side));
}

/// ptxas lays out the side of a branch that is not taken first, so the cold side must be the taken one.
static void moveAside(Function &F, const BlockSet &Doomed) {
  constexpr uint64_t Rare = 1000;
  for (BranchInst *Branch : allOf<BranchInst>(F)) {
    if (!Branch->isConditional() || Doomed.contains(Branch->getParent()))
      continue;
    uint64_t Weights[2] = {1, 1};
    extractBranchWeights(*Branch, Weights[0], Weights[1]);
    for (const unsigned Side : {0, 1}) {
      BasicBlock *Cold = Branch->getSuccessor(Side);
      if (!Doomed.contains(Cold) &&
          !(Weights[Side] * Rare < Weights[1 - Side] && Cold->getUniquePredecessor()))
        continue;
      keepComparisonsApart(Branch->getCondition());
      if (IRBuilder<> Builder(Branch); Side == 1)
        InvertBranch(Branch, Builder);
      if (Cold != &F.back())
        Cold->moveAfter(&F.back());
      break;
    }
  }
}

/// The `unreachable` that follows becomes an `exit`.
static void writeReports(Function &F) {
  const std::string Report =
      formatv("{{\n\t.reg .pred late;\n\t.reg .b32 claimed;\n\t.reg .b64 failure;\n"
              "\tatom.relaxed.gpu.global.exch.b32 claimed, [$0+{0}], 1;\n"
              "\tsetp.ne.b32 late, claimed, 0;\n"
              "\t@late exit;\n"
              "\tld.global.b64 failure, [$0+{1}];\n"
              "\tst.global.b64 [failure+{2}], $2;\n"
              "\tst.global.b64 [failure+{3}], $3;\n"
              "\tst.global.b64 [failure+{4}], $4;\n"
              "\tst.release.sys.global.b64 [failure+{5}], $1;\n\t}",
              offsetof(abi::device_status, claimed), offsetof(abi::device_status, failure),
              offsetof(abi::failure, site), offsetof(abi::failure, index), offsetof(abi::failure, size),
              offsetof(abi::failure, tag));
  for (CallInst *Fail : callsTo(F, Marker::fail)) {
    IRBuilder<> Builder(Fail);
    if (match(Fail->getArgOperand(0), m_SpecificInt(abi::no_site))) {
      replaceAndErase(*Fail, createPtx(Builder, Builder.getVoidTy(), "// another thread has failed", "", {}));
      continue;
    }
    if (F.hasFnAttribute(BeforeFailure))
      createPtx(Builder, Builder.getVoidTy(), F.getFnAttribute(BeforeFailure).getValueAsString(), "", {});
    Type *Word = Builder.getInt64Ty();
    Value *Status = createFixedLoad(Builder, Word, F.getArg(0), offsetof(abi::launch_header, status));
    Value *Tag = createFixedLoad(Builder, Word, F.getArg(0), offsetof(abi::launch_header, tag));
    createPtx(Builder, Builder.getVoidTy(), Report, "l,l,l,l,l",
              {Status, Tag, Builder.CreateZExt(Fail->getArgOperand(0), Word), Fail->getArgOperand(1),
               Fail->getArgOperand(2)});
    Fail->eraseFromParent();
  }
}

static Value *readClaim(IRBuilder<> &Builder, CallInst &Call) {
  Value *Status = createFixedLoad(Builder, Builder.getInt64Ty(), Call.getFunction()->getArg(0),
                                  offsetof(abi::launch_header, status));
  return createPtx(Builder, Call.getType(),
                   formatv("ld.relaxed.gpu.global.u32 $0, [$1+{0}];", offsetof(abi::device_status, claimed)),
                   "=r,l", Status);
}

void lowerFailures(Function &F) {
  lowerCalls(F, Marker::has_failed, readClaim);
  shareReports(F, doomedBlocks(F));
  widenLate(F, doomedBlocks(F));
  moveAside(F, doomedBlocks(F));
  writeReports(F);
}

} // namespace ox
