"""What decides a GPU kernel: templates, tables of predicates, the hardware and the build."""

import pytest

import tiny
from opwalk import open_index

CASES = {
    "default_argument": "if (wide<>()) right(); else wrong();",
    "default_from_another": "if (same_size<float>()) right(); else wrong();",
    "static_member": "using old = Version<8, 0>; if (newer<old>(9) && !newer<old>(7)) right(); else wrong();",
    "partial_specialization": "if (Count<float>::down() == 3) right(); else wrong();",
    "member_type": "if (sizeof(typename Wider<float>::type) == 8) right(); else wrong();",
    "alias_template": "if (is_wide<double>::value && !is_wide<float>::value) right(); else wrong();",
    "constant_base": "if (Always<float>::value) right(); else wrong();",
    "accessor": "typed(self.accessor<float, 2>()[0].data());",
    "list_of_one_list": "TensorList one = {self, self}; if (lists(one) == 1) right(); else wrong();",
    "deduced_inside": "if (major_of(Version<8, 0>()) == 8) right(); else wrong();",
    "type_of_a_variable": "Version<8, 0> v; using V = decltype(v); if (V::major == 8) right(); else wrong();",
    "older_if_constexpr": "c10::guts::if_constexpr<(1 > 2)>([] { wrong(); }, [](auto _) { right(); });",
    "size_of_a_class": "if (sizeof(Opaque<4>) == 4 && alignof(int4) == 16) right(); else wrong();",
    "plain_beats_template": "apply(the_assign);",
    "conditional_parameter": "shortened(1);",
    "narrowed_by_a_pointer": "auto alpha = 1.0f; scaled(alpha, self.data_ptr<float>());",
    "unknown_argument": "packed<Mystery>(); right();",
    "enable_if": "only<double>();",
    "many_specializations": "sized<7>();",
    "predicates": """
        for (auto& check : array_of<bool (*)(int)>(is_small, is_over<2>)) { if (!check(4)) wrong(); }
        right();""",
    "template_lambda": "auto f = [&]<class T>() { right(); }; f.template operator()<c10::Half>();",
    "lambda_signature": "arity([](float a, float b) -> double { return a; });",
    "deduced_result": "arity([](double a, float b) { return a; });",
    "made_in_a_branch": "if (listed(mystery()).at(1) == 5) right(); else wrong();",
    "arrow": "Holder held{self}; if (held->dim() == 2) right(); else wrong();",
    "virtual_call": "unseen().check(); right();",
    "view_of_one": "if (IntArrayRef(5).size() == 1) right(); else wrong();",
    "typename_in_expression": "take(typename Wider<float>::type{});",
    "declared_setting": "if (globalContext().order() == 2) right(); else wrong();",
    "own_switch": 'AT_DISPATCH_OWN(kLong, "", [&] { if (sizeof(index_t) == 8) right(); else wrong(); });',
    "every_side": "if (mystery()) right_kernel<<<1, 1>>>(); else right_kernel<<<2, 1>>>();",
    "hardware": "if (cuda::getCurrentDeviceProperties()->major >= 8) right(); else wrong();",
}
SPECIAL = "\n".join(
    f"template <> void sized<{n}>() {{ {'right' if n == 7 else 'wrong'}(); }}" for n in range(20)
)
SOURCE = """
#include <ATen/core/TensorBase.h>
#define AT_DISPATCH_OWN(TYPE, NAME, ...) AT_DISPATCH_SWITCH(TYPE, NAME, \\
  AT_PRIVATE_CASE_TYPE_USING_HINT(at::ScalarType::Byte, index_t, __VA_ARGS__) \\
  AT_PRIVATE_CASE_TYPE_USING_HINT(at::ScalarType::Long, index_t, __VA_ARGS__))
namespace at {
using IntArrayRef = ArrayRef<int64_t>;
using TensorList = ArrayRef<Tensor>;
class Context {
 public:
  int order() const { return order_; }
  int order_ = 2;
};
Context& globalContext();
namespace cuda { cudaDeviceProp* getCurrentDeviceProperties(); }
}
namespace at::native {
__global__ void right_kernel() {}
__global__ void wrong_kernel() {}
void right() { right_kernel<<<1, 1>>>(); }
void wrong() { wrong_kernel<<<1, 1>>>(); }
template <bool flag = true>
bool wide() { return flag; }
template <typename T, typename U = T>
bool same_size() { return sizeof(T) == sizeof(U); }
template <int Major, int Minor>
struct Version {
  static constexpr int major = Major;
};
template <typename bound>
bool newer(int major) { return major > bound::major; }
template <typename T, int n = 3>
struct Count {
  static int down() { return 1 + Count<T, n - 1>::down(); }
};
template <typename T>
struct Count<T, 0> {
  static int down() { return 0; }
};
template <typename T>
struct Wider { using type = T; };
template <>
struct Wider<float> { using type = double; };
template <typename T, typename = std::enable_if_t<std::is_same_v<T, float>>>
void only() { wrong(); }
template <typename T, typename = std::enable_if_t<std::is_same_v<T, double>>>
void only() { right(); }
template <int n>
void sized();
SPECIAL
template <typename V, typename... T>
auto array_of(T&&... t) -> std::array<V, sizeof...(T)> { return {{std::forward<T>(t)...}}; }
bool is_small(int n) { return n < 10; }
template <int least>
bool is_over(int n) { return n > least; }
template <typename F>
void arity(const F& f) {
  using traits = function_traits<F>;
  if (traits::arity == 2 && sizeof(typename traits::result_type) == 8) right(); else wrong();
}
std::vector<int> listed(bool first) {
  if (first) { std::vector<int> a(2); a[1] = 5; return a; }
  std::vector<int> b(2); b[1] = 5; return b;
}
struct Holder {
  Tensor tensor;
  const Tensor* operator->() const { return &tensor; }
};
struct Base {
  virtual void check() const { TORCH_CHECK(false, "not implemented"); }
};
Base& unseen() { return mystery(); }
template <typename T>
using is_wide = std::integral_constant<bool, sizeof(T) == 8>;
template <typename T>
struct Always : std::true_type {};
void typed(const double* data) { wrong(); }
void typed(const float* data) { right(); }
int lists(ArrayRef<TensorList> given) { return given.size(); }
template <int n>
int major_of(Version<n, 0> version) { return n; }
template <unsigned N>
struct Opaque { char data[N]; };
struct Assign {};
static Assign the_assign;
template <typename F>
void apply(const F& f) { wrong(); }
void apply(const Assign& f) { right(); }
void shortened(
#ifdef USE_ROCM
    int unused,
#endif
    int size = 0) { right(); }
template <typename T>
void scaled(T alpha, T* data) { if (std::is_same_v<T, float>) right(); else wrong(); }
template <typename T>
void packed() { TORCH_CHECK(false, "only its specializations are meant to run"); }
template <>
void packed<float>() {}
void take(double value) { right(); }
""".replace("SPECIAL", SPECIAL)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    schemas = "".join(f"- func: {name}(Tensor self) -> ()\n  dispatch:\n    CUDA: {name}\n" for name in CASES)
    bodies = "".join(f"void {name}(const Tensor& self) {{\n{body}\n}}\n" for name, body in CASES.items())
    source = f"#- native/native_functions.yaml\n{schemas}//- native/cuda/Cases.cu\n{SOURCE}{bodies}}}\n"
    with open_index(tiny.write_framework(tmp_path_factory.mktemp("templates"), source)) as opened:
        yield opened


def kernels(index, name, **options):
    graph = index.trace(f"torch.{name}(f32[2, 3])", device="cuda", **options)
    assert graph.raises is None
    assert all(edge.certain for edge in graph.edges)
    return {node.name for node in graph.nodes.values() if node.kind == "kernel"}


@pytest.mark.parametrize("name", CASES)
def test_only_the_right_kernel_is_launched(index, name):
    assert kernels(index, name) == {"right_kernel"}


def test_another_gpu_launches_the_other(index):
    assert kernels(index, "hardware", assume={"compute_capability": 7.5}) == {"wrong_kernel"}
