"""Metal kernels, which the host asks for by a name that it puts together."""

import tiny

SHADERS = """
//- gpu/Fill.metal
#include "ramp.h"
template <typename T>
kernel void fill(device T* out [[buffer(0)]], uint at [[thread_position_in_grid]]) { out[at] = half_of(at); }
#define REGISTER(T) template [[host_name("fill_" #T)]] kernel void fill(device T*, Size<1>);
REGISTER(float)
REGISTER(half)
#define instantiate(name, f, T) template [[host_name(name)]] [[kernel]] decltype(f<T>) f<T>;
instantiate("short_ramp_" "float", ramp_once, float)
instantiate("long_ramp_" "float", ramp_looped, float)
kernel void clear(device float* out) { threadgroup float shared[4]; out[0] = 0; }
//- gpu/ramp.h
inline float half_of(uint at) { return at / 2; }
template <typename T>
[[kernel, max_total_threads_per_threadgroup(4 * 8)]] void ramp_once(const device T* in, constant int& n) {}
template <typename T>
[[kernel]] void ramp_looped(const device T* in, constant int& n) {}
"""


def test_a_shader_is_a_kernel_whose_calls_are_linked(index_of):
    index = index_of(
        None, SHADERS + '//- Host.mm\nvoid ask() { [library newFunctionWithName:@"clear"]; at::x(); }'
    )
    assert [node.kind for node in index.search("ramp_once")][:1] == ["kernel"]
    tiny.check(index, "fill", "fill Fill.metal:3\n  call half_of ramp.h:1")
    assert "launch clear Fill.metal:10" in tiny.links(index, "ask")


def launches(index, start):
    return [line.strip() for line in tiny.links(index, start, hops=1).split("\n") if "launch" in line]


def test_a_name_is_followed_through_the_ways_of_building_it(index_of):
    host = """
//- Host.mm
void joined(at::Tensor t) { library->newFunction("fill_" + type_name(t)); at::x(); }
void appended(int n) {
  std::string name = n > 8 ? "long_" : "short_";
  name += "ramp_";
  name.append(type_name());
  library->newFunction(name);
}
void streamed(int n) {
  std::ostringstream name;
  if (n) { name << "long_"; return; }
  name << "short_ramp_" << "float";
  library->newFunction(name.str());
}
void formatted() { library->newFunction(fmt::format("{}_ramp_{}", length(), "float")); }
void unknown() { library->newFunction(any() + "_" + other()); }
void misspelled() { library->newFunction("fil_" + any()); }
void helper(const std::string& op) { library->newFunction(op + "_" + any()); }
void through_helper() { helper("fill"); }
"""
    index = index_of(None, SHADERS + host)
    once, looped = "ramp_once ramp.h:3", "ramp_looped ramp.h:5"
    assert (
        launches(index, "joined")
        == launches(index, "through_helper")
        == ["launch (inferred) fill Fill.metal:3"]
    )
    assert launches(index, "appended") == [f"launch (inferred) {looped}", f"launch (inferred) {once}"]
    assert launches(index, "streamed") == [f"launch {once}"]
    assert launches(index, "formatted") == [f"launch (ambiguous) {once}", f"launch (ambiguous) {looped}"]
    assert launches(index, "unknown") == launches(index, "misspelled") == launches(index, "helper") == []


def test_shaders_in_a_raw_string_are_read_on_their_own_lines(index_of):
    host = """
//- Host.mm
static const char* source = R"METAL(
\tkernel void shift(device {0}* out) {{ out[0] = 1; }}
[[kernel]] void spread{0}_{1}(device {0}* out) {{ out[0] = 2; }}
)METAL";
void plain() { library->newFunction("shift"); at::x(); }
void with_fields() { library->newFunction("spreadfloat_4"); }
"""
    index = index_of(None, host)
    assert launches(index, "plain") == ["launch shift Host.mm:2"]
    assert launches(index, "with_fields") == ["launch spread Host.mm:3"]
