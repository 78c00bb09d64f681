#include "check/AllowList.h"
#include "check/InlinePtx.h"
#include "check/OncePerLine.h"
#include "check/Printf.h"
#include "check/Provenance.h"
#include "core/Annotations.h"
#include "core/Location.h"
#include "core/Markers.h"
#include "core/Math.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ox {

using Finding = std::optional<Message>;

/// With indices below 2^49, a position in a run cannot overflow.
static constexpr unsigned LongestRun = 4096;
static constexpr uint64_t MostLocalBytes = 500 * 1024;

static bool hasValidConstants(CallInst &Call) {
  const auto Below = [&](unsigned Position, uint64_t Limit) {
    return constantBelow(Call.getArgOperand(Position), Limit);
  };
  const auto From1 = [&](unsigned Position, uint64_t Most) {
    return Below(Position, Most + 1).value_or(0) != 0;
  };
  switch (markerOf(&Call)) {
  case Marker::coordinate:
    return Below(0, 4) && Below(1, 3);
  case Marker::index:
    return Below(0, 3) && From1(1, 3) && Below(2, constantArgument(Call, 1)) &&
           (constantArgument<detail::unit>(Call, 0) == detail::unit::thread ||
            constantArgument(Call, 1) == 1);
  case Marker::next_index:
    return Below(1, 3) && Below(2, 3);
  case Marker::part:
    return From1(1, LongestRun) && From1(2, constantArgument(Call, 1));
  case Marker::element: {
    if (!Below(element::Access, 4) || !From1(element::Rank, 3) || !From1(element::Size, UINT32_MAX) ||
        !From1(element::Count, 16))
      return false;
    const uint64_t Count = constantArgument(Call, element::Count),
                   Bytes = Count * constantArgument(Call, element::Size);
    return Count == 1 || (isPowerOf2_64(Bytes) && Bytes <= 16);
  }
  case Marker::extent:
    return Below(1, 3).has_value();
  case Marker::stride:
    return From1(1, 2);
  case Marker::shuffle:
    return Below(0, 4).has_value();
  case Marker::channel:
    return From1(0, UINT32_MAX) && Below(1, 2);
  case Marker::needs:
    return constantString(Call.getArgOperand(0), Call.getDataLayout()) && Below(1, UINT64_MAX) &&
           Below(2, UINT64_MAX);
  // These are gone once their arguments are constant.
  case Marker::shared:
  case Marker::reserve:
  case Marker::same_extent:
  case Marker::tile_map:
  case Marker::atomic:
  case Marker::fence:
  case Marker::ptx:
    return false;
  default:
    return true;
  }
}

static Finding checkMarker(CallInst &Call, const Kernel &K) {
  const Marker Which = markerOf(&Call);
  if (Which == Marker::ptx)
    return Message(Diag::BadPtx, "the text and the immediate operands must be constants");
  if (!hasValidConstants(Call))
    return Message(Diag::NotConstant, nameOf(Which).drop_front(5));
  if (Which == Marker::refuse)
    return Message(constantArgument<Diag>(Call, 0), textOf(Call));
  if (Which == Marker::index && K.Contract.domain != 0 && constantArgument(Call, 1) != K.Contract.domain)
    return Message(Diag::WrongDomain, constantArgument(Call, 1), K.Name, K.Contract.domain);
  if (Which == Marker::cooperative_status && !K.Contract.cooperative)
    return Message(Diag::NotCooperative, K.Name);
  return std::nullopt;
}

static Finding checkIntrinsic(const CallInst &Call, const Function &Callee) {
  if (Callee.isTargetIntrinsic() || Callee.getIntrinsicID() == Intrinsic::not_intrinsic)
    return Message(Diag::HostAssembly, "intrinsic '" + Callee.getName().str() + "'");
  if (isa<MemIntrinsic, InstrProfInstBase>(Call) ||
      (Callee.doesNotAccessMemory() && Callee.isSpeculatable() && !Call.getType()->isPtrOrPtrVectorTy()))
    return std::nullopt;
  switch (Callee.getIntrinsicID()) {
  case Intrinsic::stacksave:
    return Message(Diag::Unsupported, "an array whose length is known only at run time");
  case Intrinsic::vastart:
  case Intrinsic::vaend:
  case Intrinsic::vacopy:
    return Message(Diag::Unsupported, "a C-style variable argument list");
  case Intrinsic::stackrestore: // Reported with its stacksave.
  case Intrinsic::sincos:
  case Intrinsic::modf:
  case Intrinsic::frexp:
    return std::nullopt;
  default:
    return Message(Diag::Unsupported, "the builtin '" + Callee.getName().drop_front(5).str() + "'");
  }
}

static bool isAllocation(const Instruction &I) {
  const Function *Callee = isa<CallInst>(I) ? cast<CallInst>(I).getCalledFunction() : nullptr;
  const StringRef Name = Callee ? Callee->getName() : "";
  return Name.starts_with("_Znw") || Name.starts_with("_Zna") || Name.starts_with("_Zdl") ||
         Name.starts_with("_Zda") ||
         is_contained({"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free"}, Name);
}

/// Without the parameters and the result.
static std::string functionName(const Function &F) {
  const std::string Mangled = F.getName().split('.').first.str();
  ItaniumPartialDemangler Parts;
  const std::unique_ptr<char, decltype(&std::free)> Name(
      Parts.partialDemangle(Mangled.c_str()) ? nullptr : Parts.getFunctionName(nullptr, nullptr), std::free);
  return Name ? Name.get() : Mangled;
}

static Finding checkCall(CallInst &Call, Kernel &K) {
  if (Call.isInlineAsm())
    return checkInlineAssembly(Call, K);
  const Function *Callee = Call.getCalledFunction();
  if (!Callee)
    return Message(Diag::IndirectCall);
  if (markerOf(Callee) != Marker::None)
    return checkMarker(Call, K);
  if (Callee->isIntrinsic())
    return checkIntrinsic(Call, *Callee);

  const std::string Name = functionName(*Callee);
  if (!Callee->isDeclaration())
    return Message(Diag::Recursion, Name);
  if (Callee->hasFnAttribute(annotation::ExternalFunction))
    return isUnsafe(Call) ? Finding()
                          : Message(Diag::NeedsUnsafe, "a call to the external function '" + Name + "'");
  if (isMathFunction(*Callee)) {
    // A call that became direct only by inlining may still write through the user's pointer.
    const bool Fits = all_of(Call.args(), [&](Value *V) {
      const Source Result = classify(V);
      return !V->getType()->isPointerTy() ||
             (Result.Is == Source::Local && Result.size(K) >= sizeof(double) &&
              Result.alignment(K) >= alignof(double));
    });
    return Fits ? Finding() : Message(Diag::IndirectCall);
  }
  if (Callee->getName() == "printf" && Callee->isVarArg()) {
    K.Prints = true;
    if (Error Failure = checkPrintf(Call))
      return Message(Diag::BadFormat, toString(std::move(Failure)));
    return std::nullopt;
  }
  if (Callee->getName() == "__dynamic_cast" || Callee->getName().starts_with("__cxa_"))
    return Message(Diag::Unsupported, "the C++ runtime's '" + Name + "'");
  return Message(Callee->hasFnAttribute(annotation::LibraryFunction) ? Diag::HostLibrary : Diag::NoBody,
                 Name);
}

static const GlobalValue *findHostGlobal(const Value *V) {
  if (isa<GlobalValue>(V))
    return isa<Function>(V) || isDeviceConstant(V) ? nullptr : cast<GlobalValue>(V);
  if (isa<Constant>(V))
    for (const Value *Part : cast<Constant>(V)->operands())
      if (const GlobalValue *Found = findHostGlobal(Part))
        return Found;
  return nullptr;
}

static Finding checkType(const Type *T) {
  T = T->getScalarType();
  if (T->isX86_FP80Ty() || T->isFP128Ty() || T->isPPC_FP128Ty())
    return Message(Diag::Unsupported, "'long double', or any float wider than 'double'");
  if (T->isPointerTy() && T->getPointerAddressSpace() != 0)
    return Message(Diag::Unsupported, "a pointer with an address space");
  return std::nullopt;
}

static Finding check(Instruction &I, Kernel &K) {
  if (isAllocation(I))
    return Message(Diag::Allocates);
  if (Finding Found = checkType(I.getType()))
    return Found;
  for (const Value *Operand : I.operands()) {
    if (const GlobalValue *Global = findHostGlobal(Operand)) {
      const std::string Name = demangle(Global->getName());
      StringRef Variable = Name;
      Variable.consume_front("guard variable for ");
      // A static variable of a function is named after it.
      if (Global->getName().starts_with("_ZZ") || Global->getName().starts_with("_ZGVZ"))
        Variable = Variable.rsplit("::").second;
      return Message(Diag::MutableGlobal, Variable);
    }
    if (Finding Found = checkType(Operand->getType()))
      return Found;
  }

  if (auto *Call = dyn_cast<CallInst>(&I))
    return checkCall(*Call, K);
  if (const auto *Variable = dyn_cast<AllocaInst>(&I); Variable && !Variable->isStaticAlloca())
    return Message(Diag::Unsupported, "an array whose length is known only at run time");
  if (isa<CallBrInst>(I))
    return Message(Diag::HostAssembly, "inline assembly");
  if (isa<VAArgInst>(I) || I.isEHPad() ||
      (I.isTerminator() && !isa<BranchInst, SwitchInst, ReturnInst, UnreachableInst>(I)))
    return Message(Diag::Unsupported, "the instruction '" + std::string(I.getOpcodeName()) + "'");
  return std::nullopt;
}

/// An operation on such a value becomes code for each of its words, or each pair of them.
static std::string whyTooLarge(const Type *T) {
  constexpr unsigned WidestInteger = 2048, LongestVector = 1024;
  if (const auto *Vector = dyn_cast<FixedVectorType>(T); Vector && Vector->getNumElements() > LongestVector)
    return formatv("a vector of {0} elements; the limit is {1}", Vector->getNumElements(), LongestVector);
  if (T->isIntOrIntVectorTy() && T->getScalarSizeInBits() > WidestInteger)
    return formatv("an integer of {0} bits; the limit is {1}", T->getScalarSizeInBits(), WidestInteger);
  return "";
}

void refuseHugeValues(Function &F) {
  for (BasicBlock &Block : F)
    for (Instruction &I : make_range(Block.getFirstNonPHIIt(), Block.end()))
      if (const std::string Why = whyTooLarge((isa<StoreInst>(I) ? I.getOperand(0) : &I)->getType());
          !Why.empty()) {
        IRBuilder<> Builder(&I);
        createRefusal(Builder, Diag::Unsupported, Why);
        changeToUnreachable(&I);
        break;
      }
}

void checkAllowList(Kernel &K, Reporter &Diags) {
  OncePerLine Lines(K, Diags);
  uint64_t LocalBytes = 0;
  for (Instruction &I : instructions(*K.Entry)) {
    if (const Finding Found = check(I, K))
      Lines.report(I, *Found);
    else if (isa<AllocaInst>(I))
      LocalBytes = SaturatingAdd(LocalBytes, classify(&I).size(K));
  }
  if (LocalBytes > MostLocalBytes)
    Diags.report(K.Location, {Diag::TooMuchMemory, K.Name, LocalBytes, "local memory for each thread",
                              MostLocalBytes, "keep large arrays in a buffer"});
}

} // namespace ox
