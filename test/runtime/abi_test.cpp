// The layouts and values that objects of earlier releases have built in. No number here may change; see
// "Compatibility between releases" in docs/architecture.md.
#include "fixture.hpp"
#include <cstddef>
#include <ox/detail/tensor_request.hpp>

namespace ox::test {
namespace {

using numbers = std::vector<std::size_t>;

/// The size of `T`, then the offset of each member.
template <class T, class... Member> numbers layout_of(Member T::*...members) {
  const T object{};
  const auto offset = [&](const auto &member) {
    return detail::to_address(&member) - detail::to_address(&object);
  };
  return {sizeof(T), offset(object.*members)...};
}

template <class... Enum> bool count_up_from(int first, Enum... values) {
  return ((static_cast<int>(values) == first++) && ...);
}

TEST(Abi, KeepsTheDescriptor) {
  using k = abi::kernel;
  const numbers kernel =
      layout_of(&k::version, &k::parameter_bytes, &k::name, &k::symbol, &k::slot, &k::contract,
                &k::static_shared, &k::parameters, &k::sites, &k::shared_arrays, &k::images,
                &k::parameter_count, &k::site_count, &k::shared_array_count, &k::image_count, &k::why_no_cuda,
                &k::precondition, &k::cpu, &k::why_no_cpu, &k::cpu_scratch, &k::cpu_checks_races, &k::prints,
                &k::tiles, &k::shaders, &k::shader_count, &k::narrow_cubins);
  // It may grow, but only with the version.
  const std::size_t size = abi::version == 2 ? 216 : sizeof(k);
  EXPECT_EQ(kernel, (numbers{size, 0,   4,   8,   16,  24,  32,  84,  88,  96,  104, 112, 120, 124,
                             128,  132, 136, 144, 152, 160, 168, 176, 180, 184, 192, 200, 208}));

  using c = abi::contract;
  EXPECT_EQ(layout_of(&c::domain, &c::block, &c::cluster, &c::max_threads, &c::min_blocks, &c::dynamic_shared,
                      &c::min_compute_capability, &c::coordinates, &c::cooperative),
            (numbers{52, 0, 4, 16, 28, 32, 36, 40, 44, 48}));
  using p = abi::parameter;
  EXPECT_EQ(layout_of(&p::name, &p::global, &p::kind, &p::offset, &p::size, &p::rank, &p::element_size,
                      &p::alignment),
            (numbers{40, 0, 8, 16, 20, 24, 28, 32, 36}));
  using s = abi::site;
  EXPECT_EQ(layout_of(&s::file, &s::text, &s::line, &s::kind), (numbers{24, 0, 8, 16, 20}));
  using a = abi::shared_array;
  EXPECT_EQ(layout_of(&a::name, &a::offset, &a::size, &a::element_size, &a::alignment),
            (numbers{24, 0, 8, 12, 16, 20}));
  using i = abi::image;
  EXPECT_EQ(layout_of(&i::data, &i::size, &i::slot, &i::format, &i::arch, &i::arch_specific, &i::ptx_version),
            (numbers{40, 0, 8, 16, 24, 28, 32, 36}));
}

TEST(Abi, KeepsWhatKernelsReadAndWrite) {
  using h = abi::launch_header;
  EXPECT_EQ(layout_of(&h::status, &h::tag), (numbers{16, 0, 8}));
  using v = abi::view<3>;
  EXPECT_EQ(layout_of(&v::address, &v::extent, &v::stride), (numbers{48, 0, 8, 32}));
  EXPECT_EQ((numbers{sizeof(abi::view<1>), sizeof(abi::view<2>)}), (numbers{16, 32}));
  using f = abi::failure;
  EXPECT_EQ(layout_of(&f::tag, &f::site, &f::index, &f::size), (numbers{32, 0, 8, 16, 24}));
  using d = abi::device_status;
  EXPECT_EQ(layout_of(&d::claimed, &d::grid_barrier, &d::failure), (numbers{24, 0, 4, 16}));
  using g = abi::geometry;
  EXPECT_EQ(layout_of(&g::blocks, &g::threads, &g::dynamic_shared), (numbers{28, 0, 12, 24}));
  using b = abi::cpu_block;
  EXPECT_EQ(layout_of(&b::grid, &b::id, &b::shared, &b::dynamic_shared, &b::scratch, &b::fail, &b::diverge,
                      &b::access, &b::order, &b::failed),
            (numbers{104, 0, 28, 40, 48, 56, 64, 72, 80, 88, 96}));
}

TEST(Abi, KeepsWhatTheHeadersPassToTheLibrary) {
  using l = detail::layout;
  EXPECT_EQ(layout_of(&l::address, &l::extent, &l::stride, &l::element_size), (numbers{56, 0, 8, 32, 48}));
  EXPECT_EQ(layout_of(&detail::window::memory, &detail::window::shape), (numbers{64, 0, 8}));
  EXPECT_EQ(layout_of(&detail::binding::view, &detail::binding::writable), (numbers{16, 0, 8}));
  using r = detail::grid_request;
  EXPECT_EQ(layout_of(&r::rank, &r::covers, &r::blocks, &r::threads, &r::shared),
            (numbers{64, 0, 4, 8, 32, 56}));
  using t = detail::tensor_request;
  EXPECT_EQ(layout_of(&t::tag, &t::address, &t::extent, &t::stride, &t::box, &t::rank, &t::element_size,
                      &t::type, &t::swizzle, &t::writes),
            (numbers{120, 0, 8, 16, 56, 88, 108, 112, 116, 117, 118}));
  EXPECT_EQ(t::expected_tag, 0x01'70'61'6d'74'2e'78'6fU);
  using d = device_info;
  EXPECT_EQ(layout_of(&d::name, &d::backend, &d::ordinal, &d::compute_capability, &d::multiprocessors,
                      &d::threads_per_multiprocessor, &d::memory, &d::max_shared, &d::max_blocks,
                      &d::max_threads),
            (numbers{96, 0, 32, 36, 40, 44, 48, 56, 64, 72, 84}));
  using k = kernel_info;
  EXPECT_EQ(layout_of(&k::grid, &k::registers, &k::local_memory, &k::static_shared, &k::max_threads,
                      &k::blocks_per_multiprocessor, &k::occupancy),
            (numbers{96, 0, 56, 64, 72, 80, 84, 88}));
  EXPECT_EQ((numbers{sizeof(context), sizeof(stream), sizeof(event), sizeof(graph), sizeof(error),
                     sizeof(error_trap), sizeof(global<int>), sizeof(detail::callback),
                     sizeof(detail::kernel_call)}),
            (numbers{16, 8, 8, 8, 24, 16, 24, 16, 32}));
}

TEST(Abi, KeepsWhatShadersAdd) {
  using s = abi::shader;
  EXPECT_EQ(layout_of(&s::code, &s::size, &s::aliasing_code, &s::views, &s::view_count, &s::format,
                      &s::features, &s::launch_bytes, &s::shared_bytes, &s::shared_bytes_per_thread),
            (numbers{56, 0, 8, 16, 24, 32, 36, 40, 44, 48, 52}));
  EXPECT_EQ(layout_of(&abi::shader_view::parameter, &abi::shader_view::writes), (numbers{8, 0, 4}));
  using l = abi::shader_launch;
  EXPECT_EQ(layout_of(&l::first_block, &l::dynamic_shared, &l::blocks), (numbers{32, 0, 12, 16}));
  using f = abi::shader_failure;
  EXPECT_EQ(layout_of(&f::claimed, &f::site, &f::tag, &f::index, &f::size), (numbers{32, 0, 4, 8, 16, 24}));
  EXPECT_EQ((numbers{abi::launch_binding, abi::failure_binding, abi::first_view_binding, abi::shader_float64,
                     abi::shader_int64_atomics, abi::shader_subgroups, abi::shader_spills}),
            (numbers{0, 1, 2, 1, 2, 4, 8}));
  EXPECT_TRUE(count_up_from(0, abi::shader_format::spirv, abi::shader_format::wgsl));
  using enum abi::shader_constant;
  EXPECT_TRUE(count_up_from(0, threads_x, threads_y, threads_z, threads, dynamic_words));
}

TEST(Abi, KeepsWhatTileKernelsAndTensorsAdd) {
  using k = abi::tile_kernel;
  EXPECT_EQ(layout_of(&k::tensors, &k::rules, &k::maps, &k::tensor_count, &k::rule_count, &k::map_count,
                      &k::dynamic_shared_sm_90a, &k::producer_threads, &k::may_pair),
            (numbers{48, 0, 8, 16, 24, 28, 32, 36, 40, 44}));
  EXPECT_EQ(layout_of(&abi::tensor::parameter, &abi::tensor::rank, &abi::tensor::tile),
            (numbers{28, 0, 4, 8}));
  using r = abi::extent_rule;
  EXPECT_EQ(layout_of(&r::parameter, &r::axis, &r::other_parameter, &r::other_axis, &r::site),
            (numbers{20, 0, 4, 8, 12, 16}));
  using m = abi::tile_map;
  EXPECT_EQ(layout_of(&m::parameter, &m::offset, &m::box_rows), (numbers{12, 0, 4, 8}));
  using g = detail::tensor_geometry;
  EXPECT_EQ(layout_of(&g::extent, &g::stride, &g::tiles, &g::rank, &g::aligned, &g::last_rows_first),
            (numbers{112, 0, 40, 80, 100, 104, 108}));
  using s = detail::strided;
  EXPECT_EQ(layout_of(&s::elements, &s::extent, &s::stride), (numbers{160, 0, 64, 112}));
  EXPECT_EQ(layout_of(&detail::axes::rank, &detail::axes::of), (numbers{48, 0, 8}));
  using enum detail::task_kind;
  EXPECT_TRUE(count_up_from(0, ready, ordered, concurrent, on_host, shared));
}

TEST(Abi, KeepsTheValuesOfEnumerations) {
  {
    using enum abi::parameter_kind;
    EXPECT_TRUE(count_up_from(0, value, integer, natural, input, output, constant, tile_map));
  }
  {
    using enum abi::site_kind;
    EXPECT_TRUE(count_up_from(0, bounds, misaligned, message, condition, signed_operand, unsigned_operand,
                              float_operand, barrier, read, write, atomic_read, atomic_write, atomic_update,
                              block_atomic_read, block_atomic_write, block_atomic_update));
  }
  {
    using enum errc;
    EXPECT_TRUE(count_up_from(1, invalid_argument, unavailable, out_of_memory, launch_refused, kernel_failed,
                              data_race, divergent_barrier, unwritten_read, driver));
  }
  EXPECT_TRUE(count_up_from(0, abi::image_format::cubin, abi::image_format::ptx));
  EXPECT_TRUE(count_up_from(0, backend::automatic, backend::cuda, backend::cpu));
}

TEST(Abi, KeepsThePromisesThatCompiledCodeReliesOn) {
  EXPECT_LE(abi::max_axis_threads, u64{1} << 32);
  EXPECT_LT(abi::max_extent, u64{1} << 48);
  EXPECT_LE(abi::max_block_threads, 1024U);
  EXPECT_EQ(abi::parameter_alignment % 128, 0U);
  EXPECT_EQ(abi::cpu_memory_alignment % 1024, 0U);
  EXPECT_EQ(detail::buffer_alignment % 256, 0U);
  EXPECT_EQ((numbers{abi::warp_size, abi::no_site, abi::all_warps}), (numbers{32, 0xFFFFFFFF, 0xFFFFFFFF}));
}

} // namespace
} // namespace ox::test
