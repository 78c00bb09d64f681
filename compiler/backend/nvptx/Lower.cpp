#include "backend/nvptx/Lower.h"
#include "backend/Coordinates.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using ox::detail::shuffle_mode;

namespace ox {

static constexpr unsigned DynamicSharedAlignment = 1024;

static FunctionType *signatureOf(Type *Result, ArrayRef<Value *> Arguments) {
  return FunctionType::get(Result, to_vector(map_range(Arguments, std::mem_fn(&Value::getType))), false);
}

Value *createWarpNumber(IRBuilderBase &Builder, Value *Thread) {
  return Builder.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_idx_i32,
                                 {Builder.getInt32(UINT32_MAX),
                                  Builder.CreateUDiv(Thread, Builder.getInt32(abi::warp_size)),
                                  Builder.getInt32(0), Builder.getInt32(abi::warp_size - 1)});
}

StringRef ptxOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && Call->isInlineAsm() ? cast<InlineAsm>(Call->getCalledOperand())->getAsmString() : "";
}

bool hasPtx(Function &F, StringRef Part) {
  return any_of(instructions(F), [&](const Instruction &I) { return ptxOf(I).contains(Part); });
}

CallInst *createPtx(IRBuilderBase &Builder, Type *Result, const Twine &Text, const Twine &Constraints,
                    ArrayRef<Value *> Arguments) {
  return Builder.CreateCall(
      InlineAsm::get(signatureOf(Result, Arguments), Text.str(),
                     (Constraints + (Constraints.str().empty() ? "" : ",") + "~{memory}").str(),
                     /*hasSideEffects=*/true),
      Arguments);
}

CallInst *createPurePtx(IRBuilderBase &Builder, Type *Result, const Twine &Text, StringRef Constraints,
                        ArrayRef<Value *> Arguments) {
  CallInst *Call = Builder.CreateCall(
      InlineAsm::get(signatureOf(Result, Arguments), Text.str(), Constraints, /*hasSideEffects=*/false),
      Arguments);
  Call->setDoesNotAccessMemory();
  Call->setDoesNotThrow();
  Call->addFnAttr(Attribute::WillReturn);
  return Call;
}

void makeKernel(Function &F, const Kernel &K) {
  LLVMContext &Context = F.getContext();
  F.setCallingConv(CallingConv::PTX_Kernel);
  AttrBuilder Block(Context);
  Block.addByValAttr(ArrayType::get(Type::getInt8Ty(Context), K.ParameterBytes))
      .addAlignmentAttr(std::max(K.ParameterAlignment, Align(16)))
      .addAttribute(Attribute::NoAlias)
      .addAttribute(Attribute::ReadOnly)
      .addAttribute("nvvm.grid_constant");
  F.addParamAttrs(0, Block);

  auto Shape = [](ArrayRef<unsigned> Sizes) {
    return formatv("{0:$[,]}", make_range(Sizes.begin(), Sizes.end())).str();
  };
  const abi::contract &Contract = K.Contract;
  if (K.hasExactBlock())
    F.addFnAttr("nvvm.reqntid", Shape(Contract.block));
  else if (Contract.max_threads)
    F.addFnAttr("nvvm.maxntid", utostr(Contract.max_threads));
  if (K.hasExactBlock() && K.maxThreads() % abi::warp_size == 0)
    F.addFnAttr(WholeWarps);
  if (Contract.min_blocks)
    F.addFnAttr("nvvm.minctasm", utostr(Contract.min_blocks));
  if (Contract.cluster[0])
    F.addFnAttr("nvvm.cluster_dim", Shape(Contract.cluster));
}

Value *lowerCoordinate(IRBuilder<> &Builder, CallInst &Call) {
  using namespace Intrinsic;
  static constexpr ID Registers[][3] = {
      {nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y, nvvm_read_ptx_sreg_tid_z},
      {nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y, nvvm_read_ptx_sreg_ctaid_z},
      {nvvm_read_ptx_sreg_ntid_x, nvvm_read_ptx_sreg_ntid_y, nvvm_read_ptx_sreg_ntid_z},
      {nvvm_read_ptx_sreg_nctaid_x, nvvm_read_ptx_sreg_nctaid_y, nvvm_read_ptx_sreg_nctaid_z}};
  CallInst *Read =
      Builder.CreateIntrinsic(Registers[constantArgument(Call, 0)][constantArgument(Call, 1)], {});
  if (const std::optional<ConstantRange> Range = Call.getRange())
    Read->addRangeRetAttr(Read->getRange().value_or(*Range).intersectWith(*Range));
  return Read;
}

static Value *lowerShuffle(IRBuilder<> &Builder, CallInst &Call, const Kernel &K) {
  static constexpr Intrinsic::ID Shuffles[] = {
      Intrinsic::nvvm_shfl_sync_idx_i32, Intrinsic::nvvm_shfl_sync_up_i32, Intrinsic::nvvm_shfl_sync_down_i32,
      Intrinsic::nvvm_shfl_sync_bfly_i32};
  const auto Mode = constantArgument<shuffle_mode>(Call, 0);
  Value *Lane = Call.getArgOperand(2), *Zero = Builder.getInt32(0);
  // The instruction reads 5 bits of a distance, too.
  if (Mode == shuffle_mode::up || Mode == shuffle_mode::down)
    Lane = Builder.CreateSelect(Builder.CreateICmpULT(Lane, Builder.getInt32(abi::warp_size)), Lane, Zero);
  // A lane whose source lies beyond this one keeps its value.
  Value *Limit =
      Mode == shuffle_mode::up ? Zero : Builder.CreateSub(createLaneCount(Builder, K), Builder.getInt32(1));
  return Builder.CreateIntrinsic(Shuffles[static_cast<unsigned>(Mode)],
                                 {createLaneMask(Builder, K), Call.getArgOperand(1), Lane, Limit});
}

static Value *lowerMatch(IRBuilder<> &Builder, CallInst &Call, const Kernel &K) {
  Value *Key = Call.getArgOperand(0), *Mask = createLaneMask(Builder, K);
  if (computeKnownBits(Key, Call.getDataLayout()).countMaxActiveBits() <= 32)
    return Builder.CreateIntrinsic(Intrinsic::nvvm_match_any_sync_i32,
                                   {Mask, Builder.CreateTrunc(Key, Mask->getType())});
  return Builder.CreateIntrinsic(Intrinsic::nvvm_match_any_sync_i64, {Mask, Key});
}

static void lowerCollectives(Function &F, const Kernel &K) {
  lowerCalls(F, Marker::block_sync, [](IRBuilder<> &Builder, CallInst &) {
    return Builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {Builder.getInt32(0)});
  });
  lowerCalls(F, Marker::warp_sync, [&](IRBuilder<> &Builder, CallInst &) {
    return Builder.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {createLaneMask(Builder, K)});
  });
  lowerCalls(F, Marker::ballot, [&](IRBuilder<> &Builder, CallInst &Call) {
    return Builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync,
                                   {createLaneMask(Builder, K), Call.getArgOperand(0)});
  });
  lowerCalls(F, Marker::shuffle,
             [&](IRBuilder<> &Builder, CallInst &Call) { return lowerShuffle(Builder, Call, K); });
  lowerCalls(F, Marker::match,
             [&](IRBuilder<> &Builder, CallInst &Call) { return lowerMatch(Builder, Call, K); });
}

/// Dynamic shared memory is an external array of no size.
static GlobalVariable &sharedBytes(Module &M, const std::string &Name, uint64_t Size) {
  if (GlobalVariable *Known = M.getNamedGlobal(Name))
    return *Known;
  auto *Bytes = ArrayType::get(Type::getInt8Ty(M.getContext()), Size);
  // If LLVM knew that nothing was stored, a load would be undefined, and a check of its value could vanish.
  return *new GlobalVariable(M, Bytes, /*isConstant=*/false,
                             Size ? GlobalValue::InternalLinkage : GlobalValue::ExternalLinkage,
                             Size ? UndefValue::get(Bytes) : nullptr, Name, nullptr,
                             GlobalValue::NotThreadLocal, SharedSpace, /*isExternallyInitialized=*/true);
}

static void lowerSharedRegions(Function &F, const Kernel &K) {
  for (CallInst *Call : callsTo(F, Marker::region_base)) {
    const Region &Array = *regionOf(Call, K);
    if (Array.Where == Region::Space::Global)
      continue;
    const bool Static = Array.Where == Region::Space::Shared;
    GlobalVariable &Memory = Static ? sharedBytes(*F.getParent(), K.Symbol + "_$shared", K.StaticShared)
                                    : sharedBytes(*F.getParent(), "ox_$dynamic_shared", 0);
    // 16 bytes let neighbouring accesses be merged.
    Memory.setAlignment(std::max(
        {Memory.getAlign().valueOrOne(), Array.Alignment, Align(Static ? 16 : DynamicSharedAlignment)}));
    IRBuilder<> Builder(Call);
    Value *Start = Builder.CreateInBoundsPtrAdd(&Memory, Builder.getInt32(Static ? Array.SharedOffset : 0));
    replaceAndErase(*Call, Builder.CreateAddrSpaceCast(Start, Call->getType()));
  }
}

/// A pointer that inline PTX takes in a 32-bit register is an address in shared memory. As a cast, the
/// conversion cancels against the one that made the pointer.
static void lowerSharedOperands(CallInst &Call) {
  const auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
  IRBuilder<> Builder(&Call);
  SmallVector<Type *> Types;
  for (const InlineAsm::ConstraintInfo &Constraint : Asm->ParseConstraints()) {
    if (!Constraint.hasArg())
      continue;
    Use &Argument = Call.getArgOperandUse(Types.size());
    if (Argument->getType()->isPointerTy() && Constraint.Codes.front() == "r")
      Argument = Builder.CreateAddrSpaceCast(Argument, Builder.getPtrTy(SharedSpace));
    Types.push_back(Argument->getType());
  }
  FunctionType *Signature = FunctionType::get(Call.getType(), Types, false);
  Call.setCalledFunction(Signature, InlineAsm::get(Signature, Asm->getAsmString(), Asm->getConstraintString(),
                                                   Asm->hasSideEffects()));
}

/// An address in global memory, from the parameter block.
static Value *loadAddress(IRBuilder<> &Builder, uint64_t Offset) {
  Value *Parameters = Builder.GetInsertBlock()->getParent()->getArg(0);
  return Builder.CreateAddrSpaceCast(
      createFixedLoad(Builder, Builder.getPtrTy(GlobalSpace), Parameters, Offset), Builder.getPtrTy());
}

void lowerMarkers(Function &F, const Kernel &K) {
  eraseCalls(F, Marker::needs);
  lowerCollectives(F, K);
  lowerCalls(F, Marker::coordinate, lowerCoordinate);
  lowerSharedRegions(F, K);
  for (CallInst *Call : allOf<CallInst>(F))
    if (Call->isInlineAsm())
      lowerSharedOperands(*Call);
  lowerCalls(F, Marker::dynamic_shared_bytes, [](IRBuilder<> &Builder, CallInst &) {
    return Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_dynamic_smem_size, {});
  });
  lowerCalls(F, Marker::cooperative_status, [](IRBuilder<> &Builder, CallInst &) {
    return loadAddress(Builder, offsetof(abi::launch_header, status));
  });
}

/// The GPU's printf knows the sizes h, l and ll.
static std::string portableFormat(StringRef Format) {
  std::string Result;
  bool InConversion = false;
  for (const char C : Format) {
    Result += InConversion && StringRef("zjt").contains(C) ? "ll" : StringRef(&C, 1);
    InConversion = InConversion ? StringRef("-+ #.*0123456789hlzjt").contains(C) : C == '%';
  }
  return Result;
}

void lowerPrintf(Function &F) {
  for (CallInst *Call : allOf<CallInst>(F)) {
    if (Call->getCalledOperand()->getName() != "printf")
      continue;
    IRBuilder<> Builder(Call), Entry(&*F.getEntryBlock().begin());
    Value *Format = Call->getArgOperand(0);
    if (StringRef Text; getConstantStringInfo(Format, Text) && portableFormat(Text) != Text)
      Format = Builder.CreateGlobalString(portableFormat(Text), "ox_format");

    const SmallVector<Value *> Values(drop_begin(Call->args()));
    Value *Buffer = ConstantPointerNull::get(Builder.getPtrTy());
    if (!Values.empty()) {
      auto *Layout =
          StructType::get(F.getContext(), to_vector(map_range(Values, std::mem_fn(&Value::getType))));
      Buffer = Entry.CreateAlloca(Layout);
      for (const auto &[Index, Printed] : enumerate(Values))
        Builder.CreateStore(Printed, Builder.CreateStructGEP(Layout, Buffer, Index));
    }
    const FunctionCallee Print = F.getParent()->getOrInsertFunction("vprintf", Builder.getInt32Ty(),
                                                                    Builder.getPtrTy(), Builder.getPtrTy());
    replaceAndErase(*Call, Builder.CreateCall(Print, {Format, Buffer}));
  }
}

/// Code generation would copy in pieces of at most 8 bytes, and forget that an input does not change.
static void expandCopy(MemCpyInst &Copy) {
  constexpr uint64_t Widest = 16, MostPieces = 16;
  const auto *Length = dyn_cast<ConstantInt>(Copy.getLength());
  if (!Length || Copy.isVolatile())
    return;
  const Align Piece = commonAlignment(
      std::min({Copy.getDestAlign().valueOrOne(), Copy.getSourceAlign().valueOrOne(), Align(Widest)}),
      Length->getZExtValue());
  const uint64_t Count = Length->getZExtValue() / Piece.value();
  if (Count > MostPieces)
    return;
  IRBuilder<> Builder(&Copy);
  Type *Moved = Piece > 4 ? static_cast<Type *>(FixedVectorType::get(Builder.getInt32Ty(), Piece.value() / 4))
                          : Builder.getIntNTy(Piece.value() * 8);
  SmallVector<Value *> Pieces;
  for (const uint64_t I : seq(Count))
    Pieces.push_back(
        Builder.CreateAlignedLoad(Moved, Builder.CreateConstGEP1_64(Moved, Copy.getRawSource(), I), Piece));
  for (const uint64_t I : seq(Count))
    Builder.CreateAlignedStore(Pieces[I], Builder.CreateConstGEP1_64(Moved, Copy.getRawDest(), I), Piece);
  Copy.eraseFromParent();
}

void lowerGlobalRegions(Function &F, const Kernel &K) {
  for (MemCpyInst *Copy : allOf<MemCpyInst>(F))
    expandCopy(*Copy);
  // Passes that move or merge loads drop the mark.
  auto NeverChanges = [&](const Value *Object) {
    const Region *View = regionOf(Object, K);
    return View ? View->isInput() : Object == F.getArg(0);
  };
  for (LoadInst *Load : allOf<LoadInst>(F))
    if (Load->isSimple() && all_of(objectsOf(Load->getPointerOperand()), NeverChanges))
      markInvariant(*Load);

  lowerCalls(F, Marker::region_base, [&](IRBuilder<> &Builder, CallInst &Call) {
    const Region &View = *regionOf(&Call, K);
    Value *Base = loadAddress(Builder, K.Parameters[View.ParameterIndex].Offset);
    cast<LoadInst>(cast<Instruction>(Base)->getOperand(0))
        ->setMetadata(
            LLVMContext::MD_align,
            MDNode::get(F.getContext(), ConstantAsMetadata::get(Builder.getInt64(View.Alignment.value()))));
    return Base;
  });
}

void moveTablesToGlobalMemory(Module &M) {
  for (GlobalVariable &Table : make_early_inc_range(M.globals())) {
    if (Table.getAddressSpace() != 0 || !Table.hasLocalLinkage())
      continue;
    auto *Moved =
        new GlobalVariable(M, Table.getValueType(), Table.isConstant(), Table.getLinkage(),
                           Table.getInitializer(), "", &Table, GlobalValue::NotThreadLocal, GlobalSpace);
    Moved->copyAttributesFrom(&Table);
    Moved->takeName(&Table);
    Table.replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(Moved, Table.getType()));
    Table.eraseFromParent();
  }
}

} // namespace ox
