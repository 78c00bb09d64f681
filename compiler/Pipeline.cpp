#include "Pipeline.h"
#include "check/Check.h"
#include "core/Files.h"
#include "embed/Descriptor.h"
#include "frontend/DeviceIR.h"
#include "frontend/Report.h"
#include "frontend/Signature.h"
#include "frontend/SourceReporter.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/Frontend/CompilerInstance.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include <sys/resource.h>

using namespace clang;

namespace ox {

static bool generatesCode(const CompilerInstance &Compiler) {
  using namespace frontend;
  return llvm::is_contained({EmitObj, EmitAssembly, EmitBC, EmitLLVM, EmitLLVMOnly, EmitCodeGenOnly},
                            Compiler.getFrontendOpts().ProgramAction);
}

static HostSettings hostSettings(CompilerInstance &Compiler) {
  const CodeGenOptions &CodeGen = Compiler.getCodeGenOpts();
  const TargetOptions &Target = Compiler.getTarget().getTargetOpts();
  HostSettings Host{Target.CPU, llvm::join(Target.Features, ","), CodeGen.OptimizationLevel, false, {}};
  Host.DebugInfo = CodeGen.getDebugInfo() != llvm::codegenoptions::NoDebugInfo ||
                   !CodeGen.CoverageNotesFile.empty() || !CodeGen.CoverageDataFile.empty();
  Host.FusesFreely = Compiler.getLangOpts().getDefaultFPContractMode() == LangOptions::FPM_Fast;
  for (const auto &[Sanitizer, Attribute] :
       {std::pair{SanitizerKind::Address, llvm::Attribute::SanitizeAddress},
        {SanitizerKind::HWAddress, llvm::Attribute::SanitizeHWAddress},
        {SanitizerKind::Thread, llvm::Attribute::SanitizeThread},
        {SanitizerKind::Memory, llvm::Attribute::SanitizeMemory}})
    if (Compiler.getLangOpts().Sanitize.has(Sanitizer))
      Host.Sanitizers.push_back(Attribute);
  return Host;
}

static void writeStage(StringRef Path, DiagnosticsEngine &Engine,
                       llvm::function_ref<void(llvm::raw_ostream &)> Write) {
  std::string Text;
  llvm::raw_string_ostream Out(Text);
  Write(Out);
  if (llvm::Error Failure = writeFile(Path.empty() ? "-" : Path, Text))
    report(Engine, {}, {Diag::Failure, "cannot write " + toString(std::move(Failure))});
}

/// The description goes beside the code, if that is a file.
static void writeShaders(const ShaderExport &Exported, const std::string &Path, DiagnosticsEngine &Engine) {
  writeStage(Path, Engine, [&](llvm::raw_ostream &Out) { Out << Exported.Code; });
  if (Path != "-" && !StringRef(Path).starts_with("/dev/") && llvm::sys::fs::is_regular_file(Path))
    writeStage(Path + ".json", Engine, [&](llvm::raw_ostream &Out) { Out << Exported.Description; });
}

static void printIR(const llvm::Module &IR, bool WithLines, llvm::raw_ostream &Out) {
  const std::unique_ptr<llvm::Module> Copy = llvm::CloneModule(IR);
  if (!WithLines)
    llvm::StripDebugInfo(*Copy);
  Copy->print(Out, nullptr);
}

/// Clang does not verify what a plugin hands it, and broken IR could become wrong code.
static bool verify(const llvm::Module &IR, StringRef Stage, DiagnosticsEngine &Engine) {
  std::string Problems;
  llvm::raw_string_ostream Out(Problems);
  if (!llvm::verifyModule(IR, &Out))
    return true;
  report(Engine, {}, {Diag::Internal, Stage, Problems});
  return false;
}

/// LLVM follows a chain of operations by recursion, and a long unrolled loop overflows the usual 8 MiB. Linux
/// leaves the main thread at least 128 MiB to grow into.
static void deepenStack() {
  constexpr rlim_t Deep = 120 << 20;
  if (rlimit Stack{}; getrlimit(RLIMIT_STACK, &Stack) == 0 && Stack.rlim_cur < Deep) {
    Stack.rlim_cur = std::min(Deep, Stack.rlim_max);
    setrlimit(RLIMIT_STACK, &Stack);
  }
}

Payload compileKernels(CompilerInstance &Compiler, ArrayRef<FunctionDecl *> Kernels, const Options &Opts) {
  DiagnosticsEngine &Engine = Compiler.getDiagnostics();
  std::vector<DeclaredKernel> Declared;
  for (const FunctionDecl *Declaration : Kernels)
    if (std::optional<Kernel> Signature = readSignature(*Declaration))
      Declared.push_back({Declaration, std::move(*Signature)});
  if (Declared.empty()) {
    if (Opts.Emit != Stage::None && !Engine.hasErrorOccurred())
      report(Engine, {}, {Diag::Failure, "there is nothing to emit, since this file defines no kernel"});
    return {};
  }

  if (Opts.DeviceDebug && Compiler.getCodeGenOpts().getDebugInfo() <= llvm::codegenoptions::LocTrackingOnly) {
    report(Engine, {}, {Diag::Failure, "'--ox-device-debug' needs '-g'"});
    return {};
  }

  deepenStack();
  llvm::LLVMContext Context;
  Bodies Source;
  SourceReporter Diags(Engine, Source);
  DeviceModule Device = produceDeviceIR(Compiler, Context, Source, Declared, Opts.Contract);
  if (!Device.IR)
    return {};

  checkKernels(Device, Opts, Diags);
  if (Diags.errorCount() != 0 || !verify(*Device.IR, "checking", Engine))
    return {};
  CudaPlan Plan = checkForCuda(Device, Opts, Diags);
  // What a shader cannot do is known only after optimising, so this is done under -fsyntax-only too.
  const ShaderCode Shaders = compileForShaders(Device, Opts, Diags);
  if (Engine.hasErrorOccurred())
    return {};
  if (Opts.Emit == Stage::LLVM)
    writeStage(Opts.EmitPath, Engine,
               [&](llvm::raw_ostream &Out) { printIR(*Device.IR, Opts.LineInfo, Out); });
  if (isShader(Opts.Emit))
    if (const std::optional<ShaderExport> Exported = exportShaders(Device, Opts, Diags))
      writeShaders(*Exported, Opts.EmitPath, Engine);
  // What remains of the checks is known only after optimising.
  const bool Optimizes = generatesCode(Compiler) || Opts.Remarks;
  if (!Optimizes && Opts.Emit != Stage::PTX)
    return {};

  // Only messages and shaders use the names of values, and each copy of a kernel would have to make them
  // anew.
  Context.setDiscardValueNames(true);
  const CudaCode Cuda = compileForCuda(Device, std::move(Plan), Opts, Diags);
  if (Opts.Emit == Stage::PTX && !Engine.hasErrorOccurred())
    writeStage(Opts.EmitPath, Engine, [&](llvm::raw_ostream &Out) { Out << Cuda.Listing; });
  if (!Optimizes || Engine.hasErrorOccurred())
    return {};

  const CheckRemarks Remarks(Device);
  const std::vector<CpuCode> Cpu = compileForCpu(Device, Opts, hostSettings(Compiler));
  if (Opts.Remarks)
    for (const auto &[K, WhyNoCuda, OnCpu] : llvm::zip(Device.Kernels, Cuda.WhyNone, Cpu))
      Remarks.report(K, WhyNoCuda.empty() ? Cuda.Checks.lookup(K.Symbol) : OnCpu.Checks, Diags);
  if (!generatesCode(Compiler))
    return {};
  addDescriptors(Device, Cuda, Cpu, Shaders, Opts);
  return verify(*Device.IR, "lowering", Engine) ? Payload(Device) : Payload();
}

} // namespace ox
