#include "core/Passes.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"

using namespace llvm;

namespace ox {

struct PassRunner::State {
  PassInstrumentationCallbacks Callbacks;
  TimeProfilingPassesHandler TimeTrace;
  PassBuilder Builder;
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;

  explicit State(TargetMachine *Target) : Builder(Target, PipelineTuningOptions(), std::nullopt, &Callbacks) {
    TimeTrace.registerCallbacks(Callbacks);
    Builder.registerModuleAnalyses(Modules);
    Builder.registerCGSCCAnalyses(Components);
    Builder.registerFunctionAnalyses(Functions);
    Builder.registerLoopAnalyses(Loops);
    Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  }

  template <class Unit> bool run(Unit &IR, AnalysisManager<Unit> &Analyses, StringRef Pipeline) {
    const TimeTraceScope Scope("ox: passes", Pipeline);
    PassManager<Unit> Passes;
    if (Error Failure = Builder.parsePassPipeline(Passes, Pipeline))
      reportFatalInternalError(std::move(Failure));
    const bool Changed = !Passes.run(IR, Analyses).areAllPreserved();
    Analyses.clear();
    return Changed;
  }
};

PassRunner::PassRunner(TargetMachine *Target) : Managers(std::make_unique<State>(Target)) {}
PassRunner::~PassRunner() = default;

bool PassRunner::run(Function &F, StringRef Pipeline) {
  return Managers->run(F, Managers->Functions, Pipeline);
}

bool PassRunner::run(Module &M, StringRef Pipeline) { return Managers->run(M, Managers->Modules, Pipeline); }

} // namespace ox
