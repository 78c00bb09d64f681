#include "backend/cpu/Frame.h"
#include "backend/Objects.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;
using ox::detail::coordinate;

namespace ox {

static Function &takeEntry(Kernel &K) {
  Function &Entry = *std::exchange(K.Entry, nullptr);
  LLVMContext &Context = Entry.getContext();
  Type *Pointer = PointerType::getUnqual(Context);
  Function &Run = *Function::Create(FunctionType::get(Type::getVoidTy(Context), {Pointer, Pointer}, false),
                                    GlobalValue::ExternalLinkage, K.Symbol + ".cpu", Entry.getParent());
  auto Describe = [&](unsigned Index, StringRef Name, uint64_t Size) {
    Run.getArg(Index)->setName(Name);
    Run.addParamAttrs(Index, AttrBuilder(Context)
                                 .addDereferenceableAttr(Size)
                                 .addAlignmentAttr(Align::Of<uint64_t>())
                                 .addAttribute(Attribute::NoUndef));
  };
  Describe(0, "parameters", K.ParameterBytes);
  Describe(1, "block", sizeof(abi::cpu_block));
  Run.addParamAttr(0, Attribute::NoAlias);
  Run.addParamAttr(0, Attribute::ReadOnly);

  Run.splice(Run.end(), &Entry);
  Entry.getArg(0)->replaceAllUsesWith(Run.getArg(0));
  Run.setSubprogram(Entry.getSubprogram());
  Entry.eraseFromParent();
  return Run;
}

Frame::Frame(Kernel &K) : K(K), Run(takeEntry(K)) {}

AllocaInst *Frame::variable(Type *Held, const Twine &Name) {
  return IRBuilder<>(&Run.getEntryBlock(), Run.getEntryBlock().begin()).CreateAlloca(Held, nullptr, Name);
}

LoadInst *Frame::field(Type *Loaded, size_t Offset) {
  IRBuilder<> Builder(&Run.getEntryBlock(), Run.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  return createFixedLoad(Builder, Loaded, Run.getArg(1), Offset);
}

CallInst *Frame::callRuntime(IRBuilderBase &Builder, size_t Offset, ArrayRef<Value *> Arguments) const {
  SmallVector<Value *> All = {Run.getArg(1)};
  append_range(All, Arguments);
  auto *Signature =
      FunctionType::get(Builder.getVoidTy(), to_vector(map_range(All, std::mem_fn(&Value::getType))), false);
  CallInst *Call =
      Builder.CreateCall(Signature, createFixedLoad(Builder, Builder.getPtrTy(), Run.getArg(1), Offset), All);
  Call->setDoesNotThrow();
  return Call;
}

ThreadArray Frame::allocate(uint64_t Size, Align Alignment) {
  constexpr uint64_t CacheLine = 64;
  const ThreadArray New{alignTo(Scratch, std::max(Alignment, Align(CacheLine))), alignTo(Size, Alignment)};
  Scratch = New.Offset + New.Stride * K.maxThreads();
  return New;
}

Value *Frame::element(IRBuilderBase &Builder, ThreadArray Array, Value *Thread) const {
  Value *Start =
      createFixedLoad(Builder, Builder.getPtrTy(), Run.getArg(1), offsetof(abi::cpu_block, scratch));
  return Builder.CreateInBoundsGEP(ArrayType::get(Builder.getInt8Ty(), Array.Stride),
                                   Builder.CreateInBoundsPtrAdd(Start, Builder.getInt64(Array.Offset)),
                                   Builder.CreateZExt(Thread, Builder.getInt64Ty()));
}

void Frame::lowerBlockMarkers() {
  using abi::cpu_block;
  lowerCalls(Run, Marker::coordinate, [&](IRBuilder<> &, CallInst &Call) {
    const auto Which = constantArgument<coordinate>(Call, 0);
    const size_t Axes = Which == coordinate::block        ? offsetof(cpu_block, id)
                        : Which == coordinate::block_size ? offsetof(cpu_block, grid.threads)
                                                          : offsetof(cpu_block, grid.blocks);
    LoadInst *Load = field(Call.getType(), Axes + constantArgument(Call, 1) * sizeof(abi::u32));
    if (const std::optional<ConstantRange> Range = Call.getRange())
      Load->setMetadata(LLVMContext::MD_range,
                        MDBuilder(Run.getContext()).createRange(Range->getLower(), Range->getUpper()));
    return Load;
  });
  lowerCalls(Run, Marker::dynamic_shared_bytes, [&](IRBuilder<> &, CallInst &Call) {
    return field(Call.getType(), offsetof(cpu_block, grid.dynamic_shared));
  });
  lowerCalls(Run, Marker::has_failed, [&](IRBuilder<> &Builder, CallInst &Call) {
    LoadInst *Load =
        Builder.CreateLoad(Call.getType(), field(Builder.getPtrTy(), offsetof(cpu_block, failed)));
    Load->setAtomic(AtomicOrdering::Monotonic);
    return Load;
  });
  lowerCalls(Run, Marker::region_base, [&](IRBuilder<> &Builder, CallInst &Call) -> Value * {
    const Region &Memory = *regionOf(&Call, K);
    if (Memory.Where == Region::Space::Global)
      return createFixedLoad(Builder, Call.getType(), Run.getArg(0),
                             K.Parameters[Memory.ParameterIndex].Offset);
    if (Memory.Where == Region::Space::DynamicShared)
      return field(Call.getType(), offsetof(cpu_block, dynamic_shared));
    return Builder.CreateInBoundsPtrAdd(field(Call.getType(), offsetof(cpu_block, shared)),
                                        Builder.getInt64(Memory.SharedOffset));
  });
}

} // namespace ox
