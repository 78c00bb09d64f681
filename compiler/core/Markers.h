// The compiler's view of the markers in <ox/detail/markers.hpp>, and the few that only it makes.
#ifndef OX_CORE_MARKERS_H
#define OX_CORE_MARKERS_H

#include "core/Diagnostics.h"
#include "core/Kernel.h"
#include "llvm/IR/IRBuilder.h"
#include <cstdint>

namespace ox {

// clang-format off
#define OX_INTERNAL_MARKERS(X) \
  /* A check, without the branch: the thread goes on only if `holds`. See abi::failure. Has a text. */ \
  X(void, check, (bool holds, site_kind, u64 index, u64 size)) \
  /* What a failed check comes to. `unreachable` follows it. */ \
  X(void, fail, (u32 SITE, u64 index, u64 size)) \
  /* Not 0 once any thread of the launch has failed. Only back ends make it; see backend/Stranded.h. */ \
  X(u32, has_failed, ()) \
  /* One side of a comparison in an ox::require. Its text is the source, as is that of the `require`. */ \
  X(void, operand, (u64 bits, site_kind)) \
  /* An error, with its text as the argument, if a kernel reaches this call. */ \
  X(void, refuse, (Diag)) \
  /* The read-only bytes of the entry at this position in Kernel::Parameters. */ \
  X(void *, parameter, (u32 PARAMETER)) \
  /* The start of the region at this position in Kernel::Regions. */ \
  X(void *, region_base, (u32 REGION)) \
  X(u32, dynamic_shared_bytes, ()) \
  /* Keeps SROA away from an access that may be out of bounds. */ \
  X(void, pin, (void *)) \
  /* These three are gone after flattening; see check/Seals.h. TYPE counts from 1 in DeviceModule::Sealed. \
     The variable holds a sealed object. */ \
  X(void, guard, (void *)) \
  /* The library takes the pointer, which it gets back, for one to such an object. */ \
  X(void *, claim, (void *, u32 TYPE)) \
  /* A claim that was found true. With a TYPE of 0, it is for one access that was found harmless. */ \
  X(void *, granted, (void *, u32 TYPE))
// clang-format on

enum class Marker : std::uint8_t {
  None,
#define OX_ENUMERATE(Result, Name, Parameters) Name,
  OX_DETAIL_MARKERS(OX_ENUMERATE) OX_INTERNAL_MARKERS(OX_ENUMERATE) // NOLINT(*-identifier-naming)
#undef OX_ENUMERATE
};

/// The marker that this function is, or that this call calls.
Marker markerOf(const llvm::Value *V);
llvm::StringRef nameOf(Marker Which);

/// Whether only the compiler may make it.
inline bool isInternal(Marker Which) { return Which >= Marker::check; }

/// Whether all threads of a warp or block must reach it together.
bool isCollective(Marker Which);

/// Gives the declaration of a marker the attributes that tell LLVM what it may do with calls to it.
void describeMarker(llvm::Function &Declaration);

llvm::CallInst *createMarker(llvm::IRBuilderBase &Builder, Marker Which, llvm::Type *Result,
                             llvm::ArrayRef<llvm::Value *> Arguments = {});
llvm::Value *createCoordinate(llvm::IRBuilderBase &Builder, detail::coordinate Which, unsigned Axis);

llvm::CallInst *createCheck(llvm::IRBuilderBase &Builder, llvm::Value *Holds, abi::site_kind Kind,
                            llvm::StringRef Text, llvm::Value *Index = nullptr, llvm::Value *Size = nullptr);
void createRefusal(llvm::IRBuilderBase &Builder, Diag Why, llvm::StringRef Text = "");

/// The text that some markers carry, as an attribute of the call.
void setText(llvm::CallInst &Call, llvm::StringRef Text);
llvm::StringRef textOf(const llvm::CallInst &Call);

llvm::SmallVector<llvm::CallInst *> callsTo(llvm::Function &F, Marker Which);

/// Replaces each call by what `Lower` builds in front of it (null for a call with no result).
void lowerCalls(llvm::Function &F, Marker Which,
                llvm::function_ref<llvm::Value *(llvm::IRBuilder<> &, llvm::CallInst &)> Lower);
void eraseCalls(llvm::Function &F, Marker Which);

/// The value, if it is a constant below the limit.
std::optional<uint64_t> constantBelow(const llvm::Value *V, uint64_t Limit);

llvm::Type *typeOf(detail::scalar Kind, llvm::LLVMContext &Context);

/// An argument that is known to be constant.
template <class T = unsigned> T constantArgument(const llvm::CallBase &Call, unsigned Position) {
  return static_cast<T>(llvm::cast<llvm::ConstantInt>(Call.getArgOperand(Position))->getZExtValue());
}

} // namespace ox

#endif
