#include "frontend/HostRules.h"
#include "core/Annotations.h"
#include "frontend/Attributes.h"
#include "frontend/Launches.h"
#include "frontend/Moves.h"
#include "frontend/Report.h"
#include "frontend/Types.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/TimeProfiler.h"

using namespace clang;

namespace ox {

namespace {

template <class... Kinds> bool isSpecialization(const Decl &D) {
  return (... ||
          (isa<Kinds>(D) && cast<Kinds>(D).getTemplateSpecializationKind() == TSK_ExplicitSpecialization));
}

/// How a declaration of the user's changes the library, or nothing.
StringRef extension(const Decl &D) {
  if (!isa<NamedDecl>(D) || D.isImplicit() || !isInsideOx(D))
    return "";
  if (isSpecialization<CXXRecordDecl, FunctionDecl, VarDecl>(D) ||
      isa<ClassTemplatePartialSpecializationDecl, VarTemplatePartialSpecializationDecl>(D))
    return "a specialisation of a template of ox";
  // An explicit instantiation, and a friend, only name what the library has.
  const bool IsNew = D.isFirstDecl() && D.getLexicalDeclContext() == D.getDeclContext() &&
                     D.getDeclContext()->getRedeclContext()->isNamespace() &&
                     !isa<ClassTemplateSpecializationDecl, VarTemplateSpecializationDecl>(D) &&
                     !(isa<FunctionDecl>(D) && cast<FunctionDecl>(D).isTemplateInstantiation());
  return IsNew && isInsideOx(D, "detail") ? "a declaration in ox::detail" : "";
}

/// Visits the user's code as it is instantiated.
class UserCode : public ConstDynamicRecursiveASTVisitor {
public:
  UserCode(ASTContext &Context, bool HasKernels) : Context(Context), HasKernels(HasKernels) {
    ShouldVisitTemplateInstantiations = true;
  }

  const FunctionDecl *Main = nullptr;
  llvm::SmallVector<FunctionDecl *> ImportedKernels;

  bool TraverseDecl(const Decl *D) override {
    if (!D)
      return true;
    if (!isa<TranslationUnitDecl>(D) && isInLibrary(*D)) {
      if (Context.getExternalSource())
        findImportedKernels(*D);
      return true;
    }
    if (const StringRef What = HasKernels ? extension(*D) : ""; !What.empty()) {
      report(Context.getDiagnostics(), D->getLocation(), {Diag::ExtendsLibrary, What});
      return true;
    }
    const auto *Function = dyn_cast<FunctionDecl>(D);
    if (Function && Function->isTemplated())
      return true;
    const llvm::SaveAndRestore Scope(InUnsafe, Function ? isMarkedUnsafe(*D) : InUnsafe);
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool TraverseAttributedStmt(const AttributedStmt *S) override {
    const llvm::SaveAndRestore Scope(InUnsafe, InUnsafe || isMarkedUnsafe(*S));
    return TraverseStmt(S->getSubStmt());
  }

  // Clang's visitor does not enter the instantiations of a generic lambda.
  bool TraverseLambdaExpr(const LambdaExpr *E) override {
    for (const Expr *Capture : E->capture_inits())
      TraverseStmt(Capture);
    if (isKernel(*E->getCallOperator()))
      report(Context.getDiagnostics(), E->getBeginLoc(), {Diag::BadKernel, "(lambda)", "is a lambda"});
    const llvm::SaveAndRestore Scope(InUnsafe, InUnsafe || isMarkedUnsafe(*E->getCallOperator()));
    const auto Enter = [&](const FunctionDecl *Body) {
      checkMoves(*Body);
      TraverseStmt(Body->getBody());
    };
    if (const FunctionTemplateDecl *Generic = E->getDependentCallOperator())
      llvm::for_each(Generic->specializations(), Enter);
    else
      Enter(E->getCallOperator());
    return true;
  }

  bool VisitFunctionDecl(const FunctionDecl *D) override {
    if (D->isMain() && D->doesThisDeclarationHaveABody())
      Main = D;
    if (D->doesThisDeclarationHaveABody())
      checkMoves(*D);
    findImportedKernels(*D);
    if (!isKernel(*D) &&
        !(annotations(*D, annotation::Contract).empty() && annotations(*D, annotation::Bounds).empty()))
      report(Context.getDiagnostics(), D->getLocation(), {Diag::ContractWithoutKernel, displayName(*D)});
    return true;
  }

  bool VisitValueDecl(const ValueDecl *D) override { return checkElements(D->getType(), D->getLocation()); }

  bool VisitVarDecl(const VarDecl *D) override {
    if (D->hasGlobalStorage() &&
        (asOxTemplate(D->getType(), "shared") || asOxTemplate(D->getType(), "dynamic_shared")))
      report(Context.getDiagnostics(), D->getLocation(), Diag::StaticShared);
    return true;
  }

  bool VisitCallExpr(const CallExpr *E) override {
    if (!E->isInstantiationDependent())
      checkLaunch(*E, InUnsafe, Context);
    return checkElements(E->getType(), E->getExprLoc());
  }

private:
  bool checkElements(QualType T, SourceLocation Where) {
    if (T.isNull() || T->isDependentType())
      return true;
    for (const StringRef Container :
         {"buffer", "pinned_buffer", "shared", "dynamic_shared", "constant", "global", "tensor"}) {
      const ClassTemplateSpecializationDecl *Class = asOxTemplate(T, Container);
      if (!Class || !Class->hasDefinition() || !Checked.insert(Class).second)
        continue;
      const QualType Element = Class->getTemplateArgs()[0].getAsType();
      const std::string Name = Element.getAsString(Context.getPrintingPolicy());
      if (holdsIndex(Element))
        report(Context.getDiagnostics(), Where, {Diag::StoredIndex, Name});
      else if (const std::string Why = whyNotPlain(Element, Context); !Why.empty())
        report(Context.getDiagnostics(), Where, {Diag::BadElement, Name, Why});
    }
    return true;
  }

  /// A file compiles the inline and instantiated kernels that it has from a module or a precompiled header.
  void findImportedKernels(const Decl &D) {
    if (const auto *Namespace = dyn_cast<NamespaceDecl>(&D); Namespace && !Namespace->isStdNamespace()) {
      for (const Decl *Member : Namespace->decls())
        findImportedKernels(*Member);
    } else if (const auto *Template = dyn_cast<FunctionTemplateDecl>(&D)) {
      if (isKernel(*Template->getTemplatedDecl()))
        for (const FunctionDecl *Instance : Template->specializations())
          findImportedKernels(*Instance);
    } else if (const auto *Function = dyn_cast<FunctionDecl>(&D); Function && isKernel(D)) {
      Function = Function->getDefinition();
      if (Function && Function->isFromASTFile() && Function->isUsed() &&
          llvm::is_contained({GVA_Internal, GVA_DiscardableODR}, Context.GetGVALinkageForFunction(Function)))
        ImportedKernels.push_back(const_cast<FunctionDecl *>(Function));
    }
  }

  ASTContext &Context;
  bool HasKernels, InUnsafe = false;
  llvm::DenseSet<const Decl *> Checked;
};

/// Follows the calls from `main` through the user's functions. Elsewhere it cannot be known on which side a
/// function runs, and the markers' host bodies stop the program.
class HostCalls : public ConstDynamicRecursiveASTVisitor {
public:
  explicit HostCalls(const FunctionDecl &Main) : Pending{&Main} {
    while (!Pending.empty())
      TraverseStmt(Pending.pop_back_val()->getBody());
  }

  bool TraverseLambdaExpr(const LambdaExpr * /*E*/) override { return true; }
  bool TraverseTypeLoc(TypeLoc /*T*/, bool /*Qualifier*/) override { return true; }
  bool TraverseUnaryExprOrTypeTraitExpr(const UnaryExprOrTypeTraitExpr * /*E*/) override { return true; }
  bool TraverseDecl(const Decl *D) override {
    return !isa_and_nonnull<VarDecl>(D) || ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitCallExpr(const CallExpr *E) override {
    const FunctionDecl *Callee = E->getDirectCallee();
    if (!Callee)
      return true;
    DiagnosticsEngine &Engine = Callee->getASTContext().getDiagnostics();
    if (isKernel(*Callee))
      report(Engine, E->getExprLoc(), {Diag::KernelCalled, displayName(*Callee)});
    else if (isKernelOnly(*Callee))
      report(Engine, E->getExprLoc(), {Diag::MarkerOnHost, displayName(*Callee)});
    else if (!isInLibrary(*Callee) && Callee->hasBody() && Seen.insert(Callee->getCanonicalDecl()).second)
      Pending.push_back(Callee);
    return true;
  }

private:
  static bool isKernelOnly(const FunctionDecl &F) {
    const auto *Scope = dyn_cast<NamespaceDecl>(F.getDeclContext());
    return isOx(&F, "require") || llvm::any_of(std::array{"thread", "warp", "block", "grid", "cluster"},
                                               [&](StringRef Name) { return isOx(Scope, Name); });
  }

  llvm::SmallVector<const FunctionDecl *> Pending;
  llvm::DenseSet<const Decl *> Seen;
};

/// Reads the source as it is written, so a template counts even if nothing instantiates it.
class UnsafeFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit UnsafeFinder(ASTContext &Context) : Context(Context) {}

  bool TraverseDecl(const Decl *D) override {
    return !D || (!isa<TranslationUnitDecl>(D) && isInLibrary(*D)) ||
           ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }
  bool VisitDecl(const Decl *D) override { return !D->hasAttrs() || check(D->getAttrs()); }
  bool VisitAttributedStmt(const AttributedStmt *S) override { return check(S->getAttrs()); }
  bool VisitLambdaExpr(const LambdaExpr *E) override { return VisitDecl(E->getCallOperator()); }

private:
  bool check(ArrayRef<const Attr *> Attributes) {
    for (const Attr *A : Attributes) {
      const auto *Annotation = dyn_cast<AnnotateAttr>(A);
      const SourceLocation Where = Context.getSourceManager().getFileLoc(A->getLocation());
      if (Annotation && Annotation->getAnnotation() == annotation::Unsafe && Reported.insert(Where).second)
        report(Context.getDiagnostics(), Where, Diag::UnsafeDenied);
    }
    return true;
  }

  ASTContext &Context;
  llvm::DenseSet<SourceLocation> Reported;
};

} // namespace

void denyUnsafe(ASTContext &Context) { UnsafeFinder(Context).TraverseDecl(Context.getTranslationUnitDecl()); }

void checkHostCode(ASTContext &Context, llvm::SetVector<FunctionDecl *> &Kernels) {
  const llvm::TimeTraceScope Scope("ox: host rules");
  UserCode Visitor(Context, !Kernels.empty());
  Visitor.TraverseDecl(Context.getTranslationUnitDecl());
  Kernels.insert_range(Visitor.ImportedKernels);
  if (Visitor.Main)
    HostCalls{*Visitor.Main};
}

} // namespace ox
