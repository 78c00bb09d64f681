#include "core/Markers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ox {

Marker markerOf(const Value *V) {
  if (const auto *Call = dyn_cast<CallInst>(V))
    V = Call->getCalledFunction();
  const auto *F = dyn_cast_or_null<Function>(V);
  StringRef Name = F ? F->getName() : "";
  if (!Name.consume_front("__ox_"))
    return Marker::None;
#define OX_CASE(Result, Name, Parameters) .Case(#Name, Marker::Name)
  return StringSwitch<Marker>(Name) OX_DETAIL_MARKERS(OX_CASE) OX_INTERNAL_MARKERS(OX_CASE).Default(
      Marker::None);
#undef OX_CASE
}

StringRef nameOf(Marker Which) {
#define OX_NAME(Result, Name, Parameters) "__ox_" #Name,
  static constexpr StringLiteral Names[] = {"", OX_DETAIL_MARKERS(OX_NAME) OX_INTERNAL_MARKERS(OX_NAME)};
#undef OX_NAME
  return Names[static_cast<unsigned>(Which)];
}

bool isCollective(Marker Which) {
  return is_contained({Marker::block_sync, Marker::warp_sync, Marker::shuffle, Marker::ballot, Marker::match},
                      Which);
}

void describeMarker(Function &Declaration) {
  Declaration.setAttributes({});
  Declaration.setDoesNotThrow();
  const Marker Which = markerOf(&Declaration);
  if (isCollective(Which))
    Declaration.setConvergent();
  switch (Which) {
  case Marker::coordinate:
  case Marker::next_index:
  case Marker::extent:
  case Marker::stride:
  case Marker::data:
  case Marker::arch:
  case Marker::tile_map:
  case Marker::role:
  case Marker::tile_warp:
  case Marker::parameter:
  case Marker::region_base:
  case Marker::dynamic_shared_bytes:
  case Marker::granted:
    Declaration.setDoesNotAccessMemory();
    Declaration.setWillReturn();
    break;
  case Marker::fail:
    Declaration.setDoesNotReturn();
    Declaration.addFnAttr(Attribute::Cold);
    [[fallthrough]];
  case Marker::index:
  case Marker::part:
  case Marker::element:
  case Marker::bounds:
  case Marker::check:
  case Marker::has_failed:
  case Marker::require:
  case Marker::operand:
  case Marker::refuse:
  case Marker::guard:
  case Marker::claim:
  case Marker::needs:
  case Marker::reserve:
  case Marker::channel:
  case Marker::same_extent:
  case Marker::shared:
  case Marker::shuffle:
  case Marker::ballot:
  case Marker::match:
    Declaration.setOnlyAccessesInaccessibleMemory();
    break;
  default:
    break;
  }
}

CallInst *createMarker(IRBuilderBase &Builder, Marker Which, Type *Result, ArrayRef<Value *> Arguments) {
  Module &M = *Builder.GetInsertBlock()->getModule();
  Function *Declaration = M.getFunction(nameOf(Which));
  if (!Declaration) {
    SmallVector<Type *> Types;
    for (const Value *Argument : Arguments)
      Types.push_back(Argument->getType());
    Declaration = Function::Create(FunctionType::get(Result, Types, false), Function::ExternalLinkage,
                                   nameOf(Which), M);
    describeMarker(*Declaration);
  }
  return Builder.CreateCall(Declaration, Arguments);
}

Value *createCoordinate(IRBuilderBase &Builder, detail::coordinate Which, unsigned Axis) {
  return createMarker(Builder, Marker::coordinate, Builder.getInt32Ty(),
                      {Builder.getInt32(static_cast<unsigned>(Which)), Builder.getInt32(Axis)});
}

CallInst *createCheck(IRBuilderBase &Builder, Value *Holds, abi::site_kind Kind, StringRef Text, Value *Index,
                      Value *Size) {
  Value *Zero = Builder.getInt64(0);
  CallInst *Call = createMarker(
      Builder, Marker::check, Builder.getVoidTy(),
      {Holds, Builder.getInt32(static_cast<unsigned>(Kind)), Index ? Index : Zero, Size ? Size : Zero});
  setText(*Call, Text);
  return Call;
}

void createRefusal(IRBuilderBase &Builder, Diag Why, StringRef Text) {
  setText(*createMarker(Builder, Marker::refuse, Builder.getVoidTy(),
                        Builder.getInt32(static_cast<unsigned>(Why))),
          Text);
}

std::optional<uint64_t> constantBelow(const Value *V, uint64_t Limit) {
  const auto *Known = dyn_cast<ConstantInt>(V);
  return Known && Known->getValue().ult(Limit) ? std::optional(Known->getZExtValue()) : std::nullopt;
}

Type *typeOf(detail::scalar Kind, LLVMContext &Context) {
  using enum detail::scalar;
  switch (Kind) {
  case pred:
    return Type::getInt1Ty(Context);
  case u16:
    return Type::getInt16Ty(Context);
  case i32:
  case u32:
    return Type::getInt32Ty(Context);
  case i64:
  case u64:
    return Type::getInt64Ty(Context);
  case f16:
    return Type::getHalfTy(Context);
  case bf16:
    return Type::getBFloatTy(Context);
  case f32:
    return Type::getFloatTy(Context);
  case f64:
    return Type::getDoubleTy(Context);
  }
  llvm_unreachable("the callers check the range");
}

void setText(CallInst &Call, StringRef Text) {
  Call.addFnAttr(Attribute::get(Call.getContext(), "ox-text", Text));
}

StringRef textOf(const CallInst &Call) { return Call.getFnAttr("ox-text").getValueAsString(); }

SmallVector<CallInst *> callsTo(Function &F, Marker Which) {
  SmallVector<CallInst *> Calls;
  if (const Function *Declaration = F.getParent()->getFunction(nameOf(Which)))
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->getCalledFunction() == Declaration)
        Calls.push_back(Call);
  return Calls;
}

void lowerCalls(Function &F, Marker Which, function_ref<Value *(IRBuilder<> &, CallInst &)> Lower) {
  for (CallInst *Call : callsTo(F, Which)) {
    IRBuilder<> Builder(Call);
    if (Value *Result = Lower(Builder, *Call))
      Call->replaceAllUsesWith(Result);
    Call->eraseFromParent();
  }
}

void eraseCalls(Function &F, Marker Which) {
  for (CallInst *Call : callsTo(F, Which))
    Call->eraseFromParent();
}

} // namespace ox
