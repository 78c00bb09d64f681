#include "check/Lower.h"
#include "check/Choices.h"
#include "check/Provenance.h"
#include "core/Location.h"
#include "core/Markers.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ox {

static const Region &regionOf(const CallInst &Call, const Kernel &K) {
  return K.Regions[constantArgument(Call, 0) - 1];
}

/// Word 0 of a view is its address; then come the extents and the strides.
static Value *loadViewWord(IRBuilderBase &Builder, const Kernel &K, const Region &Memory, unsigned Word) {
  Value *Address = Builder.CreateConstInBoundsGEP1_64(
      Builder.getInt8Ty(), Builder.GetInsertBlock()->getParent()->getArg(0),
      K.Parameters[Memory.ParameterIndex].Offset + Word * sizeof(abi::u64));
  const bool Narrow = K.Contract.coordinates == 32;
  LoadInst *Load =
      Builder.CreateAlignedLoad(Builder.getIntNTy(Narrow ? 32 : 64), Address, Align(sizeof(abi::u64)));
  Load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Builder.getContext(), {}));
  if (!Narrow && Word <= Memory.Rank)
    Load->setMetadata(
        LLVMContext::MD_range,
        MDBuilder(Builder.getContext()).createRange(APInt(64, 0), APInt(64, abi::max_extent + 1)));
  return Builder.CreateZExt(Load, Builder.getInt64Ty());
}

void lowerParameters(Function &F, const Kernel &K) {
  // At the entry, where loops and branches do not have to be cleared of them.
  const auto AtEntry = [&](IRBuilderBase &Builder) -> IRBuilderBase & {
    Builder.SetInsertPoint(F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    return Builder;
  };
  lowerCalls(F, Marker::parameter, [&](IRBuilder<> &Builder, CallInst &Call) {
    return Builder.CreateConstInBoundsGEP1_64(Builder.getInt8Ty(), F.getArg(0),
                                              K.Parameters[constantArgument(Call, 0)].Offset);
  });
  lowerCalls(F, Marker::extent, [&](IRBuilder<> &Builder, CallInst &Call) -> Value * {
    const Region &Memory = regionOf(Call, K);
    if (Memory.Where == Region::Space::Global)
      return loadViewWord(AtEntry(Builder), K, Memory, 1 + constantArgument(Call, 1));
    Value *Bytes = createMarker(AtEntry(Builder), Marker::dynamic_shared_bytes, Builder.getInt32Ty());
    return Builder.CreateZExt(Builder.CreateUDiv(Bytes, Builder.getInt32(Memory.ElementSize)),
                              Call.getType());
  });
  lowerCalls(F, Marker::stride, [&](IRBuilder<> &Builder, CallInst &Call) {
    const Region &Memory = regionOf(Call, K);
    return loadViewWord(AtEntry(Builder), K, Memory, Memory.Rank + constantArgument(Call, 1));
  });
}

static Value *query(IRBuilderBase &Builder, Marker Which, const CallInst &Element, unsigned Axis) {
  return createMarker(Builder, Which, Builder.getInt64Ty(),
                      {Element.getArgOperand(element::Handle), Builder.getInt32(Axis)});
}

void addElementChecks(Kernel &K) {
  static constexpr StringLiteral AxisNames[] = {"the columns of ", "the rows of ", "the planes of "};
  for (CallInst *Element : callsTo(*K.Entry, Marker::element)) {
    IRBuilder<> Builder(Element);
    const Region &Memory = regionOf(*Element, K);
    for (unsigned Axis = Memory.Rank; Axis-- > 0;) {
      Value *Index = Element->getArgOperand(element::X + Axis);
      if (const unsigned Count = constantArgument(*Element, element::Count); Axis == 0 && Count > 1) {
        createCheck(Builder, Builder.CreateIsNull(Builder.CreateAnd(Index, Count - 1)),
                    abi::site_kind::misaligned, Memory.Name, Index, Builder.getInt64(Count));
        Index = Builder.CreateOr(Index, Count - 1);
      }
      Value *Size =
          Memory.Count ? Builder.getInt64(Memory.Count) : query(Builder, Marker::extent, *Element, Axis);
      createCheck(Builder, Builder.CreateICmpULT(Index, Size), abi::site_kind::bounds,
                  (Memory.Rank > 1 ? AxisNames[Axis].str() : "") + Memory.Name, Index, Size);
    }
  }
}

/// The launch makes sure that an output overlaps nothing, so LLVM may know it too.
static void describeAliasing(Kernel &K) {
  LLVMContext &Context = K.Entry->getContext();
  MDBuilder Builder(Context);
  MDNode *Domain = Builder.createAnonymousAliasScopeDomain();
  MDNode *Dynamic = Builder.createAnonymousAliasScope(Domain);
  SmallVector<Metadata *> Scopes;
  for (const Region &Each : K.Regions)
    Scopes.push_back(Each.Where == Region::Space::DynamicShared ? Dynamic
                                                                : Builder.createAnonymousAliasScope(Domain));
  // Copies to and from two regions may meet in a variable of the thread's own.
  Scopes.push_back(Builder.createAnonymousAliasScope(Domain));

  for (Instruction &I : instructions(*K.Entry)) {
    SetVector<Metadata *> Touched;
    bool Known = true, OnlyInputs = true;
    for (const Access &Side : accessesOf(I))
      for (const Source &From : trace(*Side.Pointer, I.getDataLayout())) {
        const bool IsElement = From.Is == Source::Element;
        Known &= (IsElement || From.isPrivate()) && (!isUnsafe(I) || From.contains(Side.fixedLength(), K));
        OnlyInputs &= IsElement && K.Regions[From.region()].isInput();
        Touched.insert(IsElement ? Scopes[From.region()] : Scopes.back());
      }
    if (!Known || all_of(Touched, [&](const Metadata *Scope) { return Scope == Scopes.back(); }))
      continue;
    SetVector<Metadata *> Others(Scopes.begin(), Scopes.end());
    Others.set_subtract(Touched);
    I.setMetadata(LLVMContext::MD_alias_scope, MDNode::get(Context, Touched.getArrayRef()));
    I.setMetadata(LLVMContext::MD_noalias, MDNode::get(Context, Others.getArrayRef()));
    if (auto *Load = dyn_cast<LoadInst>(&I); Load && Load->isSimple() && OnlyInputs)
      Load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Context, {}));
  }
}

static Value *baseOf(IRBuilderBase &Builder, const CallInst &Call) {
  return createMarker(Builder, Marker::region_base, Builder.getPtrTy(),
                      Builder.getInt32(constantArgument(Call, 0) - 1));
}

/// The checks have passed, so nothing here wraps.
static Value *addressOf(IRBuilderBase &Builder, const CallInst &Element, const Kernel &K) {
  const Region &Memory = regionOf(Element, K);
  Type *Width = Builder.getIntNTy(Memory.Rank > 1 && K.Contract.coordinates == 32 ? 32 : 64);
  const auto Coordinate = [&](unsigned Axis) {
    return Builder.CreateTrunc(Element.getArgOperand(element::X + Axis), Width);
  };
  Value *Position = Coordinate(0);
  for (unsigned Axis = 1; Axis < Memory.Rank; ++Axis)
    Position = Builder.CreateNUWAdd(
        Builder.CreateNUWMul(Coordinate(Axis),
                             Builder.CreateTrunc(query(Builder, Marker::stride, Element, Axis), Width)),
        Position);
  return Builder.CreateGEP(ArrayType::get(Builder.getInt8Ty(), Memory.ElementSize), baseOf(Builder, Element),
                           Builder.CreateZExt(Position, Builder.getInt64Ty()), "", GEPNoWrapFlags::all());
}

void lowerChecked(Kernel &K) {
  Function &F = *K.Entry;
  describeAliasing(K);
  lowerCalls(F, Marker::element,
             [&](IRBuilder<> &Builder, CallInst &Call) { return addressOf(Builder, Call, K); });
  lowerCalls(F, Marker::data, baseOf);
  lowerParameters(F, K);
  lowerCalls(F, Marker::require, [](IRBuilder<> &Builder, CallInst &Call) {
    Builder.CreateAssumption(Call.getArgOperand(0));
    return nullptr;
  });

  MDNode *Likely = MDBuilder(F.getContext()).createLikelyBranchWeights();
  // From the last, so that each split moves few instructions.
  const SmallVector<CallInst *> Checks = callsTo(F, Marker::check);
  for (CallInst *Check : reverse(Checks)) {
    if (const auto *Holds = dyn_cast<ConstantInt>(Check->getArgOperand(0)); !Holds || Holds->isZero()) {
      IRBuilder<> Builder(SplitBlockAndInsertIfElse(Check->getArgOperand(0), Check->getIterator(),
                                                    /*Unreachable=*/true, Likely));
      const unsigned Site =
          K.site(Check->getDebugLoc(), constantArgument<abi::site_kind>(*Check, 1), textOf(*Check));
      createMarker(Builder, Marker::fail, Builder.getVoidTy(),
                   {Builder.getInt32(Site), Check->getArgOperand(2), Check->getArgOperand(3)});
    }
    Check->eraseFromParent();
  }
  untangleChoices(F);
  F.removeFnAttr(Attribute::NullPointerIsValid);
  F.addParamAttrs(0, AttrBuilder(F.getContext())
                         .addDereferenceableAttr(K.ParameterBytes)
                         .addAlignmentAttr(K.ParameterAlignment)
                         .addAttribute(Attribute::NoAlias)
                         .addAttribute(Attribute::ReadOnly));
}

} // namespace ox
