#include "backend/shader/Shader.h"
#include "backend/Checks.h"
#include "backend/Coordinates.h"
#include "backend/Copy.h"
#include "backend/Loops.h"
#include "backend/Objects.h"
#include "backend/Stranded.h"
#include "backend/shader/Export.h"
#include "backend/shader/Printers.h"
#include "backend/shader/Stages.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace ox::shader;

namespace ox {

/// Drivers unroll further by themselves.
static constexpr unsigned UnrollBudget = 256;

/// A binding is shorter than 2^32 bytes, so most indices can lose their upper half.
static void narrowExtents(Function &F, const Kernel &K) {
  for (LoadInst *Load : allOf<LoadInst>(F)) {
    int64_t Offset = 0;
    if (!Load->getType()->isIntegerTy(64) ||
        GetPointerBaseWithConstantOffset(Load->getPointerOperand(), Offset, F.getDataLayout()) != F.getArg(0))
      continue;
    auto IsInView = [&](const Region &View) {
      const int64_t Inside =
          View.Where == Region::Space::Global ? Offset - K.Parameters[View.ParameterIndex].Offset : 0;
      return Inside > 0 && Inside % sizeof(abi::u64) == 0 && Inside / sizeof(abi::u64) < 2 * View.Rank;
    };
    if (IRBuilder<> Builder(Load); any_of(K.Regions, IsInView))
      replaceAndErase(*Load,
                      Builder.CreateZExt(createFixedLoad(Builder, Builder.getInt32Ty(), F.getArg(0), Offset),
                                         Load->getType()));
  }
}

/// Without the passes that repeat code to save a branch, which would tie uniform values to divergent ones.
static void optimize(Job &J) {
  J.Passes.run(J.F, "lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-simplify");
  requestFullUnrolling(J.F, UnrollBudget);
  J.Passes.run(
      J.F, "correlated-propagation,loop-mssa(loop-rotate,licm),"
           "loop(indvars,loop-deletion,loop-unroll-full),sroa,early-cse<memssa>,"
           "instcombine<no-verify-fixpoint>,simplifycfg,gvn,correlated-propagation,constraint-elimination,"
           "dse,loop-mssa(licm),instcombine<no-verify-fixpoint>,simplifycfg,adce");
}

static void flattenChecks(Job &J) {
  branchesToChecks(J.F);
  for (CallInst *Fail : callsTo(J.F, Marker::fail)) {
    IRBuilder<> Builder(Fail);
    createMarker(
        Builder, Marker::check, Builder.getVoidTy(),
        {Builder.getFalse(), Fail->getArgOperand(0), Fail->getArgOperand(1), Fail->getArgOperand(2)});
    Fail->eraseFromParent();
  }
  // A failed thread may go on.
  for (UnreachableInst *End : allOf<UnreachableInst>(J.F))
    ReplaceInstWithInst(End, ReturnInst::Create(J.F.getContext()));
}

/// The steps that are the same with and without subgroups.
static void simplify(Job &J, const Options &Opts) {
  refuseCudaFeatures(J);
  if (J.Failed)
    return;
  applyContract(J.F, J.K);
  narrowExtents(J.F, J.K);
  if (!Opts.Contract)
    forbidContraction(J.F);
  optimize(J);
  // Threads go on with what one that failed has left in shared memory, or given to a warp operation.
  const bool Exchanges =
      any_of(instructions(J.F), [](const Instruction &I) { return isCollective(markerOf(&I)); });
  pollLoops(J.F, Exchanges && !J.K.Tiles ? Swayed::All : Swayed::Waiting);
  refuseOperations(J);
  splitVectors(J);
  if (J.Failed)
    return;
  simplifyAtomics(J);
  lowerMath(J);
  if (J.Failed)
    return;
  flattenChecks(J);
  J.Passes.run(J.F, "sroa,simplifycfg");
  splitVectors(J);
}

static void lower(Job &J) {
  lowerThreads(J);
  lowerMemory(J);
  J.Passes.run(J.F, "early-cse,instcombine<no-verify-fixpoint>,simplifycfg");
  expandOperations(J);
  J.Passes.run(J.F, MakeReducible);
  J.Passes.run(J.F, "unreachableblockelim");
  splitIntoWords(J);
  if (J.Failed)
    return;
  J.Passes.run(J.F, "early-cse,adce");
  structure(J);
  keepInStep(J.Out);
  J.Out.survey();
}

namespace {
/// A copy of a kernel's entry in a module of its own.
struct Draft {
  Draft(Kernel &K, Variant Target, PassRunner &Passes, Reporter &Diags, const Kernel &Original)
      : M("shader", K.Entry->getContext()), Out(K, Target), J{copy(Original, Passes), K, Out, Passes, Diags} {
  }

  Function &copy(const Kernel &K, PassRunner &Passes) {
    // The host's layout, with 32 bits as the only native width.
    M.setDataLayout(Regex("-n[0-9:]+").sub("", K.Entry->getDataLayout().getStringRepresentation()) + "-n32");
    Function &F =
        KernelCopier(M, Passes).copy(K, Out.Target.isWgsl() ? detail::webgpu_arch : detail::vulkan_arch);
    F.addParamAttrs(0, AttrBuilder(F.getContext(), K.Entry->getAttributes().getParamAttrs(0)));
    // A device may flush subnormal numbers, so what the user does to bits must not become arithmetic.
    F.addFnAttr(Attribute::NoImplicitFloat);
    F.addFnAttr("denormal-fp-math", "dynamic,dynamic");
    return F;
  }

  Module M;
  Program Out;
  Job J;
};
} // namespace

/// With `Target.Subgroups`, the form with those comes first if the kernel has a use for it. None after an
/// error.
static std::vector<Program> compile(Kernel &K, Variant Target, const Options &Opts, PassRunner &Passes,
                                    Reporter &Diags) {
  Draft Plain(K, {Target.Format}, Passes, Diags, K);
  simplify(Plain.J, Opts);
  std::vector<Program> Programs;
  const auto Finish = [&](Draft &Last) {
    lower(Last.J);
    Programs.push_back(std::move(Last.Out));
    Plain.J.Failed |= Last.J.Failed;
  };
  if (!Plain.J.Failed && Target.Subgroups && usesWarps(Plain.J.F) &&
      (!K.hasExactBlock() || K.maxThreads() % abi::warp_size == 0)) {
    Kernel Simplified = K;
    Simplified.Entry = &Plain.J.F;
    Draft Native(K, Target, Passes, Diags, Simplified);
    Finish(Native);
  }
  if (!Plain.J.Failed)
    Finish(Plain);
  return Plain.J.Failed ? std::vector<Program>() : std::move(Programs);
}

static ShaderImage imageOf(const Program &P) {
  ShaderImage Image{{}, P.Target.isWgsl() ? printWgsl(&P) : printSpirv(&P), "", P.views()};
  if (P.Target.isWgsl() && Image.Views.size() > 1 &&
      any_of(Image.Views, std::mem_fn(&abi::shader_view::writes)))
    Image.AliasingCode = printWgsl(&P, /*Aliasing=*/true);
  Image.Numbers.format = P.Target.Format;
  Image.Numbers.features = P.Features;
  Image.Numbers.launch_bytes = P.launchBytes();
  Image.Numbers.shared_bytes = P.sharedBytes();
  Image.Numbers.shared_bytes_per_thread = P.sharedBytesPerThread();
  return Image;
}

/// The author of a Tile kernel does not choose its shared memory, so no limit may stop it.
static void addImages(Program &P, std::vector<ShaderImage> &Images) {
  constexpr unsigned LeastLimit = 16 * 1024, MostLimit = 64 * 1024;
  const unsigned Bytes = P.Source->Tiles ? P.Source->Contract.dynamic_shared + P.sharedBytes() : 0;

  if (Bytes <= MostLimit)
    Images.push_back(imageOf(P));
  if (Bytes > LeastLimit) {
    P.spill();
    Images.push_back(imageOf(P));
  }
}

ShaderCode compileForShaders(DeviceModule &Device, const Options &Opts, Reporter &Diags) {
  ShaderCode Code(Device.Kernels.size());
  if ((!Opts.Vulkan && !Opts.WebGpu) || Opts.Races == RaceChecking::Unproven)
    return Code;
  PassRunner Passes;
  for (const auto &[K, Images] : zip(Device.Kernels, Code))
    for (const Variant Target :
         {Variant{abi::shader_format::spirv, /*Subgroups=*/true}, Variant{abi::shader_format::wgsl}})
      if (Target.isWgsl() ? Opts.WebGpu : Opts.Vulkan)
        for (Program &P : compile(K, Target, Opts, Passes, Diags))
          addImages(P, Images);
  return Code;
}

std::optional<ShaderExport> exportShaders(DeviceModule &Device, const Options &Opts, Reporter &Diags) {
  const Variant Target{Opts.Emit == Stage::WGSL ? abi::shader_format::wgsl : abi::shader_format::spirv};
  PassRunner Passes;
  std::vector<Program> Programs;
  for (Kernel &K : Device.Kernels)
    for (Program &P : compile(K, Target, Opts, Passes, Diags))
      Programs.push_back(std::move(P));
  if (Programs.size() != Device.Kernels.size())
    return std::nullopt;
  nameEntries(Programs);
  const SmallVector<const Program *> All(make_pointer_range(Programs));
  Expected<std::string> Code = Opts.Emit == Stage::WGSL    ? printWgsl(All)
                               : Opts.Emit == Stage::SPIRV ? printSpirv(All)
                                                           : translate(All, Opts.Emit);
  if (Code)
    return ShaderExport{std::move(*Code), describeModule(All, Opts.Emit)};
  Diags.report(nullptr, {Diag::BackEndFailed, nameOf(Opts.Emit).upper(), toString(Code.takeError())});
  return std::nullopt;
}

} // namespace ox
