// What the compiler embeds in an object and the runtime reads. Objects outlive releases, so any change
// to a layout or a meaning here needs a new `version` and a reader for the old one.
#pragma once

#include <cstdint>

namespace ox::detail::abi {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr u32 version = 2;

inline constexpr u32 warp_size = 32;
inline constexpr u32 max_block_threads = 1024;
/// The compiler relies on these two, and the runtime refuses a launch that exceeds them.
inline constexpr u64 max_axis_threads = u64{1} << 32;
inline constexpr u64 max_extent = (u64{1} << 48) - 1;
/// A launch is small if no view's extent, stride or span in elements exceeds this, nor its threads along an
/// axis.
inline constexpr u32 small_launch = 2'000'000'000;
/// The size of the largest parameter block, its header included, and the alignment of every block.
inline constexpr u32 max_parameter_bytes = 32764;
inline constexpr u32 parameter_alignment = 128;

/// The values of `[[launch_contract]]` and `[[launch_bounds]]`. Zero means "not given".
struct contract {
  u32 domain;                 ///< The rank of the grid; 0 for a kernel with no contract.
  u32 block[3];               ///< The exact shape of a block.
  u32 cluster[3];             ///< Blocks in a cluster.
  u32 max_threads;            ///< Most threads in a block.
  u32 min_blocks;             ///< Blocks that should fit on one multiprocessor.
  u32 dynamic_shared;         ///< Bytes that every launch provides at least.
  u32 min_compute_capability; ///< 90 for 9.0.
  u32 coordinates;            ///< 32: every extent, and every view's span in elements, is below 2^32.
  u32 cooperative;            ///< 1: all blocks must be resident at once.
};

/// A slice or view in a parameter block. Axis 0 is contiguous; `stride[k]` is in elements, for axis k + 1.
/// Inside a kernel `address` holds a handle, which names the region to the markers.
template <u32 Rank> struct view {
  u64 address;
  u64 extent[Rank];
  u64 stride[Rank - 1];
};
template <> struct view<1> {
  u64 address;
  u64 extent[1];
};

enum class parameter_kind : u32 {
  value,    ///< Bytes with no meaning to the runtime.
  integer,  ///< A signed integer, which a refusal can print.
  natural,  ///< An unsigned one.
  input,    ///< A view that the kernel only reads.
  output,   ///< A view that it may write, and that may overlap no other.
  constant, ///< Not in the signature: the runtime copies `size` bytes from `global`, an `ox::constant`.
  tile_map, ///< Since version 2. Not in the signature: see `abi::tile_map`.
};

struct parameter {
  const char *name;
  /// Null for a parameter of the signature; those come first, in order. Otherwise the variable that the
  /// runtime fills this entry from: an `ox::constant`, or for an input or output an `ox::global`.
  void *global;
  parameter_kind kind;
  u32 offset; ///< In the parameter block.
  u32 size;
  u32 rank; ///< This and the rest describe views.
  u32 element_size;
  u32 alignment; ///< In bytes, of the address and of every row.
};

/// Every parameter block starts with this. The runtime fills it.
struct launch_header {
  u64 status; ///< CUDA: the device address of a `device_status`.
  u64 tag;    ///< Not zero. A failure repeats it, to say whose `site` it means.
};

/// The first failed check. The kernel writes `tag` last.
struct failure {
  u64 tag;
  u64 site;
  u64 index;
  u64 size;
};

/// In device memory, so that a million failing threads do not queue on the bus.
struct device_status {
  u32 claimed;         ///< The thread that turns this from 0 to 1 writes the failure.
  u32 grid_barrier[3]; ///< For `ox::grid::sync`. Zero at first, and again once a failure was reported.
  u64 failure;         ///< The device address of a `failure` in mapped host memory.
};

enum class site_kind : u32 {
  bounds,           ///< `index` is not below `size`. The text names the array, if it has a name.
  misaligned,       ///< `index` is no multiple of `size`.
  message,          ///< The text says what failed.
  condition,        ///< An `ox::require`; the text is its source.
  signed_operand,   ///< One side of a comparison in a condition, extended to 64 bits; the text is its source.
  unsigned_operand, ///< Likewise.
  float_operand,    ///< Likewise, as the bits of a double.
  barrier,          ///< A barrier or a warp operation; the text names it.
  read,             ///< This and the rest are accesses in the checking mode.
  write,
  atomic_read,
  atomic_write,
  atomic_update,     ///< Reads and writes.
  block_atomic_read, ///< These three are atomic only towards threads of the same block.
  block_atomic_write,
  block_atomic_update,
};

/// A place in the user's source.
struct site {
  const char *file;
  const char *text; ///< Never null.
  u32 line;
  site_kind kind;
};

enum class image_format : u32 { cubin, ptx };

/// GPU code for some kernels of one source file. PTX ends in a zero byte, which `size` counts.
struct image {
  const void *data;
  u64 size;
  void **slot; ///< Writable and null at first; the runtime's to use.
  image_format format;
  u32 arch;          ///< 90 for sm_90 and sm_90a.
  u32 arch_specific; ///< 1: runs on exactly this architecture.
  u32 ptx_version;   ///< 83 for PTX ISA 8.3.
};

struct geometry {
  u32 blocks[3];
  u32 threads[3];
  u32 dynamic_shared; ///< Bytes.
};

/// A static shared array, `offset` bytes into a block's shared memory on the CPU.
struct shared_array {
  const char *name;
  u32 offset;
  u32 size; ///< Bytes.
  u32 element_size;
  u32 alignment;
};

/// Stands for a site when a thread has ended.
inline constexpr u32 no_site = ~u32{0};
/// Stands for a warp when a barrier is the whole block's.
inline constexpr u32 all_warps = ~u32{0};
inline constexpr u32 cpu_memory_alignment = 1024;

/// What the CPU code needs to run one block. Threads are numbered with x fastest.
struct cpu_block {
  geometry grid;
  u32 id[3];
  void *shared;         ///< `kernel::static_shared` bytes. All three are aligned to `cpu_memory_alignment`.
  void *dynamic_shared; ///< `grid.dynamic_shared` bytes.
  void *scratch;        ///< `kernel::cpu_scratch` bytes.
  /// A check failed. It may be called for several threads of a block.
  void (*fail)(cpu_block *, u32 site, u64 index, u64 size);
  /// Two threads that should meet wait at different sites. The block ends.
  void (*diverge)(cpu_block *, u32 thread, u32 site, u32 other_thread, u32 other_site);
  /// Only in the checking mode: before each access to memory that is not the thread's own.
  void (*access)(cpu_block *, u32 site, u32 thread, const void *address, u64 size);
  /// Only in the checking mode: the threads of `warp` passed a barrier that orders their memory accesses.
  void (*order)(cpu_block *, u32 warp);
  /// Since version 2. Is read atomically, and not 0 once a block of the launch has failed.
  const u32 *failed;
};

/// Told of each operand that a precondition evaluates, and of each condition that held.
using observer = void (*)(void *user, u32 site, u64 bits);

inline constexpr u32 max_tile_rank = 5;

/// A `tile_out` or a `tensor_view`. Its parameter is a view of rank 1, followed by a `tensor_geometry`.
struct tensor {
  u32 parameter;
  u32 rank;
  u32 tile[max_tile_rank]; ///< The shape of a `tile_out`; zero for a `tensor_view`.
};

/// Two axes that must be equally long. Tensors are named by their position among the parameters.
struct extent_rule {
  u32 parameter, axis;
  u32 other_parameter, other_axis;
  u32 site;
};

/// A tensor map that a launch on compute capability 9.0 makes, if the tensor is aligned for one. Its boxes
/// are `box_rows` rows of 128 bytes, swizzled.
struct tile_map {
  u32 parameter; ///< Of the tensor.
  u32 offset;    ///< Of the map, in the parameter block.
  u32 box_rows;
};

/// What a Tile kernel adds to its descriptor.
struct tile_kernel {
  const tensor *tensors;
  const extent_rule *rules;
  const tile_map *maps;
  u32 tensor_count;
  u32 rule_count;
  u32 map_count;
  u32 dynamic_shared_sm_90a; ///< Bytes. The code for other architectures needs the contract's.
  /// If not 0, a block of the code for sm_90a has so many more threads, and takes tile after tile. There may
  /// be fewer blocks than tiles, but not more.
  u32 producer_threads;
  /// 1: those blocks may form clusters of two, if the outputs have an even number of rows or of columns of
  /// tiles.
  u32 may_pair;
};

enum class shader_format : u32 {
  spirv, ///< SPIR-V 1.3, for Vulkan 1.1.
  wgsl,  ///< Ends in a zero byte, which the size does not count.
};

/// Bits of `shader::features`: what a device must have enabled. Only the last is for WGSL too.
inline constexpr u32 shader_float64 = 1;       ///< shaderFloat64
inline constexpr u32 shader_int64_atomics = 2; ///< shaderInt64 and shaderBufferInt64Atomics
/// Full subgroups of exactly 32 threads, with the basic, ballot and shuffle operations. Only for a launch
/// whose blocks have a multiple of 32 threads.
inline constexpr u32 shader_subgroups = 4;
/// Every device has this one. The dynamic shared memory of a Tile kernel lies in a writable storage binding
/// that follows the views, with `dynamic_words` for each workgroup of a dispatch.
inline constexpr u32 shader_spills = 8;

/// The numbers of a shader's bindings, all in set or group 0. The first two are always declared.
inline constexpr u32 launch_binding = 0;     ///< Uniform: a `shader_launch`, then the parameter block.
inline constexpr u32 failure_binding = 1;    ///< Writable storage: a `shader_failure`.
inline constexpr u32 first_view_binding = 2; ///< Storage: `shader::views`, in order.

/// The ids of a shader's specialisation constants or overrides. Every shader takes all, as 32-bit unsigned
/// numbers. A workgroup has one dimension, whatever the shape of the block.
enum class shader_constant : u32 {
  threads_x,
  threads_y,
  threads_z,
  threads,       ///< The product of those three.
  dynamic_words, ///< The dynamic shared memory in words of 4 bytes, rounded up, and at least 1.
};

/// What one dispatch knows of its launch. A grid that exceeds the device's limits takes several.
struct shader_launch {
  u32 first_block[3]; ///< Is added to the workgroup's id.
  u32 dynamic_shared; ///< Bytes.
  u32 blocks[3];      ///< Of the whole grid.
  u32 unused;
};

/// Zero at first. The thread that turns `claimed` to 1 writes the rest; read it once the work is done.
struct shader_failure {
  u32 claimed;
  u32 site;
  u64 tag; ///< From the `launch_header`, whose `status` a shader ignores.
  u64 index;
  u64 size;
};

/// A view that a shader reaches; it has no binding for the others. The binding starts at a multiple of 16
/// bytes, covers the view in whole words of 4 bytes, has at least 16 bytes even if the view is empty, and is
/// shorter than 2^32 bytes. In the parameter block, `view::address` is the view's offset in bytes from the
/// start of the binding. The extents and strides of every view, bound or not, must be below 2^32.
struct shader_view {
  u32 parameter; ///< The position in `kernel::parameters`.
  u32 writes;    ///< 0: the shader declares the binding as read-only.
};

/// The code of one kernel for Vulkan or WebGPU. Its entry point is "main".
struct shader {
  const void *code; ///< Aligned to 4 bytes.
  u64 size;         ///< Bytes.
  /// WebGPU refuses one buffer in two bindings if only one is writable, or if both are and they overlap. This
  /// WGSL, which ends in a zero byte, is for such a launch, and null if there can be none. It declares every
  /// view as writable and of one type. To let binding 3 stand for binding 5, replace each "view5[" by
  /// "view3[", bind a range that covers both, and leave binding 5 out of the layout.
  const char *aliasing_code;
  const shader_view *views;
  u32 view_count;
  shader_format format;
  u32 features;
  u32 launch_bytes; ///< The size of the uniform binding, a multiple of 16.
  /// A workgroup's memory takes `shared_bytes`, `shared_bytes_per_thread` for each thread, and the dynamic
  /// words, with each of the three rounded up to 16 bytes.
  u32 shared_bytes;
  u32 shared_bytes_per_thread;
};

/// The descriptor of a kernel.
struct kernel {
  u32 version; ///< First in every version.
  u32 parameter_bytes;
  const char *name;   ///< As the user would write it.
  const char *symbol; ///< The entry's name in the images.
  void **slot;        ///< Writable and null at first; the runtime's to use.
  abi::contract contract;
  u32 static_shared; ///< Bytes.

  const parameter *parameters;
  const site *sites;
  const shared_array *shared_arrays;
  const image *const *images;
  u32 parameter_count;
  u32 site_count;
  u32 shared_array_count;
  u32 image_count;
  const char *why_no_cuda; ///< Set when there are no images.

  /// Evaluates the `ox::require` conditions, if the kernel has any (else null). Returns the site of the
  /// first that fails, or `no_site`.
  u32 (*precondition)(const void *parameters, const geometry *, observer, void *user);

  void (*cpu)(const void *parameters, cpu_block *);
  const char *why_no_cpu; ///< Set when `cpu` is null.
  u64 cpu_scratch;
  u32 cpu_checks_races; ///< 1: built in the checking mode.
  u32 prints;           ///< 1: calls printf.

  const tile_kernel *tiles; ///< Since version 2. Null for a SIMT kernel.
  /// Since version 2. None of a format that is not in `--ox-targets`. Of the others, take the first whose
  /// features and shared memory the device has.
  const shader *shaders;
  u64 shader_count;
  /// Since version 2. 1: its cubins serve only small launches, and its PTX serves all.
  u64 narrow_cubins;
};

} // namespace ox::detail::abi

/// On the host, the body of a kernel is a stub. It calls this with its descriptor, copies its arguments
/// to their offsets in the block that it gets back (none if that is null), and returns. A launch is thus an
/// ordinary call, with C++'s own deduction, conversions and linkage.
extern "C" void *__ox_stub(const ox::detail::abi::kernel *) noexcept;
