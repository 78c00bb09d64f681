#include "frontend/DeviceIR.h"
#include "core/Annotations.h"
#include "core/Location.h"
#include "core/Markers.h"
#include "frontend/Attributes.h"
#include "frontend/Origins.h"
#include "frontend/Report.h"
#include "frontend/Sealing.h"
#include "frontend/Signature.h"
#include "frontend/Types.h"
#include "clang/AST/ASTContext.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ox {

/// The mangled name, as far as PTX allows. Only the file must agree on it.
static std::string symbolFor(const Function &F) {
  std::string Symbol;
  for (const char C : F.getName())
    Symbol += isAlnum(C) ? C : '_';
  if (!Symbol.starts_with("_Z"))
    Symbol.insert(0, "ox_");
  while (const GlobalValue *Other = F.getParent()->getNamedValue(Symbol)) {
    if (Other == &F)
      break;
    Symbol += '_';
  }
  return Symbol;
}

/// Hardware reads a tensor map where the launch put it, so the kernel must not work on a copy.
static bool staysInBlock(const clang::ParmVarDecl &Parameter) {
  return isOx(Parameter.getType()->getAsCXXRecordDecl(), "tensor_map");
}

/// A copy of the kernel that takes its arguments from the parameter block. The original stays, since another
/// kernel may call it.
static void createEntry(Kernel &K, Function &Original, const clang::FunctionDecl &Declaration,
                        const Sealing &Seals) {
  LLVMContext &Context = Original.getContext();
  PointerType *Pointer = PointerType::getUnqual(Context);
  K.Symbol = symbolFor(Original);
  Original.setName(Original.getName() + ".called");
  K.Entry = Function::Create(FunctionType::get(Type::getVoidTy(Context), Pointer, false),
                             Function::ExternalLinkage, K.Symbol, Original.getParent());

  IRBuilder<> Builder(BasicBlock::Create(Context, "", K.Entry));
  BasicBlock *Prologue = Builder.GetInsertBlock();
  ValueToValueMapTy Map;
  for (Argument &Each : Original.args())
    Map[&Each] = Constant::getNullValue(Each.getType());
  // An argument that is passed in memory has no variable of its own in the function.
  for (auto [Each, Call, Declared] :
       zip(K.Parameters, annotation::parameterCalls(Original), Declaration.parameters()))
    if (const auto *InMemory = dyn_cast<Argument>(Call->getArgOperand(0))) {
      Type *View = Seals.layoutOf(Declared->getType());
      AllocaInst *Copy = Builder.CreateAlloca(View ? View : ArrayType::get(Builder.getInt8Ty(), Each.Size),
                                              nullptr, Each.Name);
      Copy->setAlignment(std::max(Each.Alignment, InMemory->getParamAlign().valueOrOne()));
      Map[InMemory] = Copy;
    }
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(K.Entry, &Original, Map, CloneFunctionChangeType::LocalChangesOnly, Returns);
  K.Entry->setAttributes({});
  K.Entry->setVisibility(GlobalValue::DefaultVisibility);
  BasicBlock *Start = Prologue->getNextNode();
  Start->splice(Start->begin(), Prologue);
  Prologue->eraseFromParent();

  const SmallVector<CallInst *> Calls = annotation::parameterCalls(*K.Entry);
  K.Location =
      withOrigin(DILocation::get(Context, K.Entry->getSubprogram()->getLine(), 0, K.Entry->getSubprogram()),
                 {originOf(Start->getTerminator()->getDebugLoc()).Function});
  for (auto [Position, Call] : enumerate(Calls)) {
    const Parameter &Each = K.Parameters[Position];
    Builder.SetInsertPoint(Call);
    Value *Copy = Call->getArgOperand(0);
    Value *Bytes = createMarker(Builder, Marker::parameter, Pointer, Builder.getInt32(Position));
    if (staysInBlock(*Declaration.getParamDecl(Position))) {
      Copy->replaceAllUsesWith(Bytes);
    } else {
      if (Seals.layoutOf(Declaration.getParamDecl(Position)->getType())) {
        createMarker(Builder, Marker::guard, Builder.getVoidTy(), Copy);
        Copy = createMarker(Builder, Marker::granted, Pointer, {Copy, Builder.getInt32(0)});
      }
      Builder.CreateMemCpy(Copy, Each.Alignment, Bytes, Each.Alignment, Each.Size);
      for (auto [Number, Memory] : enumerate(K.Regions))
        if (Memory.ParameterIndex == Position)
          Builder.CreateStore(Builder.getInt64(Number + 1), Copy);
    }
    Call->eraseFromParent();
  }
}

/// Only the declarations of <ox/detail/markers.hpp> are markers; a look-alike becomes an unknown function.
static void identifyMarker(Function &F, const clang::Decl *D) {
  const Marker Which = markerOf(&F);
  if (Which == Marker::None)
    return;
  const auto *Declared = dyn_cast_or_null<clang::FunctionDecl>(D);
  if (F.isDeclaration() && !isInternal(Which) && Declared && isOx(Declared->getFirstDecl(), nameOf(Which)))
    describeMarker(F);
  else
    F.setName("user." + F.getName());
}

DeviceModule produceDeviceIR(clang::CompilerInstance &Compiler, LLVMContext &Context, Bodies &Source,
                             ArrayRef<DeclaredKernel> Kernels, bool Contract) {
  const TimeTraceScope Scope("ox: device IR");
  SmallVector<const clang::FunctionDecl *> Declarations;
  for (const DeclaredKernel &Each : Kernels)
    Declarations.push_back(Each.Declaration);
  GeneratedModule Generated = generate(Compiler, Context, Source, Declarations, Contract);
  clang::DiagnosticsEngine &Engine = Declarations[0]->getASTContext().getDiagnostics();
  if (!Generated.IR) {
    report(Engine, Declarations[0]->getLocation(),
           {Diag::Unsupported, "something in this file: " + Generated.Failure});
    return {};
  }

  DeviceModule Device;
  Module &IR = *Generated.IR;
  for (Function &F : IR)
    identifyMarker(F, Generated.Declarations.lookup(&F));
  for (Function &F : IR) {
    const auto *D = dyn_cast_or_null<clang::FunctionDecl>(Generated.Declarations.lookup(&F));
    if (!F.isDeclaration())
      markOrigins(F, D ? &Source.of(*D) : nullptr);
    else if (D && isMarkedExternal(*D->getMostRecentDecl()))
      F.addFnAttr(annotation::ExternalFunction);
    else if (D && markerOf(&F) == Marker::None && isInLibrary(*D))
      F.addFnAttr(annotation::LibraryFunction);
  }
  Sealing Seals(Generated, Device.Sealed);
  for (Function &F : IR) {
    Seals.refuseUses(F);
    if (!F.isDeclaration())
      Seals.mark(F);
  }
  for (GlobalVariable &Global : IR.globals())
    if (const auto *D = dyn_cast_or_null<clang::VarDecl>(Generated.Declarations.lookup(&Global)))
      if (std::optional<DeviceVariable> Variable = readDeviceVariable(*D))
        Device.Variables[Global.getName()] = std::move(*Variable);

  for (auto [Each, Original] : zip(Kernels, Generated.Kernels)) {
    Kernel &K = Device.Kernels.emplace_back(Each.Signature);
    if (!Original || Original->isDeclaration() ||
        annotation::parameterCalls(*Original).size() != K.Parameters.size()) {
      report(
          Engine, Each.Declaration->getLocation(),
          {Diag::BadKernel, K.Name, "must have [[kernel]] on its first declaration, and an ordinary body"});
      return {};
    }
    createEntry(K, *Original, *Each.Declaration, Seals);
  }
  Device.IR = std::move(Generated.IR);
  return Device;
}

} // namespace ox
