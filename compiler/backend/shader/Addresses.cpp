#include "backend/shader/Addresses.h"
#include "backend/Objects.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

namespace ox::shader {

static constexpr unsigned OffsetBits = 40, WordBytes = 4;

/// No object is at the null pointer.
static uint64_t baseOf(unsigned Memory) { return uint64_t{Memory + 1} << OffsetBits; }
static uint64_t wordsFor(uint64_t Bytes) { return std::max<uint64_t>(divideCeil(Bytes, WordBytes), 1); }

Addresses::Addresses(Job &J) : J(J), Layout(J.F.getDataLayout()) {
  for (GlobalVariable &Table : J.F.getParent()->globals())
    if (Table.hasInitializer())
      Tables.push_back(&Table);
  convertUsersOfConstantsToInstructions(Tables, &J.F);

  add(*J.F.getArg(0));
  for (Instruction &I : instructions(J.F))
    if (isa<AllocaInst>(I) || markerOf(&I) == Marker::region_base)
      add(I);
  for (Constant *Table : Tables)
    add(*Table);
  for (Constant *Table : Tables) {
    Memory &Into = J.Out.Memories[Objects[Table]];
    Into.Contents.resize(Into.Words);
    fill({reinterpret_cast<uint8_t *>(Into.Contents.data()), Into.Words * WordBytes},
         *cast<GlobalVariable>(Table)->getInitializer());
  }
}

void Addresses::add(Value &Object) {
  using enum Memory::Space;
  unsigned Number = Program::LaunchMemory;
  if (const auto *Variable = dyn_cast<AllocaInst>(&Object)) {
    Number = J.Out.addMemory({Local, wordsFor(*Variable->getAllocationSize(Layout))});
  } else if (const auto *Constants = dyn_cast<GlobalVariable>(&Object)) {
    Number = J.Out.addMemory({Table, wordsFor(Layout.getTypeAllocSize(Constants->getValueType()))});
  } else if (const Region *Array = regionOf(&Object, J.K)) {
    const bool Dynamic = Array->Where == Region::Space::DynamicShared;
    const auto [Known, IsNew] =
        Regions.try_emplace(Dynamic ? J.K.Regions.size() : Array - J.K.Regions.data());
    if (IsNew)
      Known->second =
          J.Out.addMemory(Array->Where == Region::Space::Global ? Memory{View, 0, {}, Array->ParameterIndex}
                          : Dynamic ? Memory{Shared, 0, abi::shader_constant::dynamic_words}
                                    : Memory{Shared, wordsFor(Array->Count * Array->ElementSize)});
    Number = Known->second;
  }
  Objects[&Object] = Number;
  if (isa<GlobalVariable>(Object) || PointerMayBeCaptured(&Object, /*ReturnCaptures=*/true, UINT_MAX))
    Escaped.insert(Number);
}

void Addresses::fill(MutableArrayRef<uint8_t> Bytes, Constant &Contents) {
  Type *T = Contents.getType();
  if (Contents.isNullValue() || isa<UndefValue>(Contents))
    return;
  if (T->isAggregateType() || T->isVectorTy()) {
    auto *Struct = dyn_cast<StructType>(T);
    for (unsigned Position = 0; Constant *Part = Contents.getAggregateElement(Position); ++Position)
      fill(Bytes.drop_front(Struct ? Layout.getStructLayout(Struct)->getElementOffset(Position)
                                   : Position * Layout.getTypeAllocSize(Part->getType())),
           *Part);
    return;
  }
  GlobalValue *Table = nullptr;
  APInt Bits(64, 0);
  if (const auto *Real = dyn_cast<ConstantFP>(&Contents))
    Bits = Real->getValue().bitcastToAPInt();
  else if (const auto *Integer = dyn_cast<ConstantInt>(&Contents))
    Bits = Integer->getValue();
  else if (IsConstantOffsetFromGlobal(&Contents, Table, Bits, Layout) && Objects.contains(Table))
    Bits += baseOf(Objects[Table]);
  else if (const auto *Cast = dyn_cast<ConstantExpr>(&Contents); Cast && Cast->isCast())
    return fill(Bytes, *Cast->getOperand(0));
  StoreIntToMemory(Bits, Bytes.data(),
                   std::min<uint64_t>(Layout.getTypeStoreSize(T), divideCeil(Bits.getBitWidth(), 8)));
}

Addresses::Targets Addresses::targetsOf(const Value *Pointer) const {
  Targets Found;
  for (const Value *Object : objectsOf(Pointer)) {
    if (const auto *Known = Objects.find(const_cast<Value *>(Object)); Known != Objects.end()) {
      Found.Memories.insert(Known->second);
    } else if (!isa<UndefValue, ConstantPointerNull>(Object)) {
      Found.Open = true;
      Found.Memories.insert_range(Escaped);
    }
  }
  return Found;
}

Value *Addresses::pointsInto(IRBuilderBase &Builder, Value *Pointer, unsigned Memory) {
  return Builder.CreateICmpEQ(
      Builder.CreateLShr(Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty()), OffsetBits),
      Builder.getInt64(baseOf(Memory) >> OffsetBits));
}

namespace {
/// What a GEP adds to its pointer.
struct Steps {
  SmallMapVector<Value *, APInt, 4> Scaled;
  APInt Fixed{64, 0};

  Steps(const GEPOperator &Step, const DataLayout &Layout) { Step.collectOffset(Layout, 64, Scaled, Fixed); }
};
} // namespace

bool Addresses::movesByWords(const Value *Pointer) const {
  SmallSetVector<const Value *, 8> Sources;
  Sources.insert(Pointer);
  for (unsigned Next = 0; Next < Sources.size(); ++Next) {
    const Value *V = Sources[Next];
    if (const auto *Step = dyn_cast<GetElementPtrInst>(V)) {
      const Steps Added(*cast<GEPOperator>(Step), Layout);
      if (Added.Fixed.countr_zero() < 2 || any_of(Added.Scaled, [&](const auto &Term) {
            return Term.second.countr_zero() + computeKnownBits(Term.first, Layout).countMinTrailingZeros() <
                   2;
          }))
        return false;
      Sources.insert(Step->getPointerOperand());
    } else if (isa<PHINode, SelectInst>(V)) {
      Sources.insert_range(drop_begin(cast<User>(V)->operand_values(), isa<SelectInst>(V)));
    } else if (const Region *View = regionOf(V, J.K)) {
      if (View->Where == Region::Space::Global && View->Alignment < WordBytes)
        return false;
    } else if (!isa<AllocaInst, GlobalVariable, Argument, UndefValue>(V)) {
      return false;
    }
  }
  return true;
}

/// In bytes, from the start of its memory.
Value *Addresses::startOf(IRBuilderBase &Builder, const Value &Object) const {
  if (const Region *View = regionOf(&Object, J.K); View && View->Where == Region::Space::Global) {
    Value *Start =
        createLaunchLoad(Builder, sizeof(abi::shader_launch) + J.K.Parameters[View->ParameterIndex].Offset);
    // This changes nothing, but lets a driver join the words of a vector again.
    return View->Alignment > WordBytes
               ? Builder.CreateAnd(Start, -std::min<uint32_t>(View->Alignment.value(), 16))
               : Start;
  }
  return Builder.getInt32(isa<Argument>(Object) ? sizeof(abi::shader_launch) : 0);
}

static BasicBlock::iterator placeOf(Value &V, Function &F) {
  return isa<Instruction>(V) ? cast<Instruction>(V).getIterator() : F.getEntryBlock().begin();
}

/// Counting in words from the start saves the shifts, and shows a driver which accesses are neighbours.
Value *Addresses::countWords(Value *Pointer) {
  if (Value *Known = Words.lookup(Pointer))
    return Known;
  IRBuilder<> Builder(&*placeOf(*Pointer, J.F));
  Type *Word = Builder.getInt32Ty();
  if (auto *Phi = dyn_cast<PHINode>(Pointer)) {
    PHINode *New = Builder.CreatePHI(Word, Phi->getNumIncomingValues());
    Words[Pointer] = New;
    for (const auto &[From, Block] : zip(Phi->incoming_values(), Phi->blocks()))
      New->addIncoming(countWords(From), Block);
    return New;
  }
  Value *Index = nullptr;
  if (auto *Choice = dyn_cast<SelectInst>(Pointer)) {
    Value *First = countWords(Choice->getTrueValue());
    Index = Builder.CreateSelect(Choice->getCondition(), First, countWords(Choice->getFalseValue()));
  } else if (auto *Step = dyn_cast<GetElementPtrInst>(Pointer)) {
    const Steps Added(*cast<GEPOperator>(Step), Layout);
    Index = countWords(Step->getPointerOperand());
    for (const auto &[Count, Scale] : Added.Scaled) {
      const unsigned OfScale = std::min(Scale.countr_zero(), 2U);
      Value *Fewer =
          Builder.CreateSExtOrTrunc(Builder.CreateAShr(Count, 2 - OfScale, "", /*isExact=*/true), Word);
      Index =
          Builder.CreateAdd(Index, Builder.CreateMul(Fewer, Builder.getInt(Scale.ashr(OfScale).trunc(32))));
    }
    Index = Builder.CreateAdd(Index, Builder.getInt(Added.Fixed.ashr(2).trunc(32)));
  } else {
    Index = Builder.CreateLShr(startOf(Builder, *Pointer), 2);
  }
  return Words[Pointer] = Index;
}

Value *Addresses::wordOf(IRBuilderBase &Builder, Value *Pointer) {
  if (movesByWords(Pointer))
    return countWords(Pointer);
  return Builder.CreateLShr(Builder.CreatePtrToInt(Pointer, Builder.getInt32Ty()), 2);
}

void Addresses::finish() {
  convertUsersOfConstantsToInstructions(Tables, &J.F);
  for (const auto &[Object, Number] : Objects) {
    IRBuilder<> Builder(&*placeOf(*Object, J.F));
    Value *Start = Builder.CreateZExt(startOf(Builder, *Object), Builder.getInt64Ty());
    // An instruction, since constant expressions are not lowered.
    Value *Address =
        Builder.Insert(new IntToPtrInst(Builder.CreateOr(Start, baseOf(Number)), Object->getType()));
    Object->replaceUsesWithIf(Address, [](const Use &Each) { return isa<Instruction>(Each.getUser()); });
    if (auto *I = dyn_cast<Instruction>(Object))
      I->eraseFromParent();
  }
}

} // namespace ox::shader
