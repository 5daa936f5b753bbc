import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opwalk.binary.demangle import demangle, parse_symbol


@pytest.mark.parametrize(
    ("symbol", "qualified"),
    [
        ("_ZN2at6native9copy_implERNS_6TensorERKS1_b", "at::native::copy_impl"),
        ("__ZN2at6native9copy_implERNS_6TensorERKS1_b", "at::native::copy_impl"),
        ("_ZN2at6nativeL9copy_implERNS_6TensorERKS1_b.isra.0.cold", "at::native::copy_impl"),
        ("_ZN2at6native4AVX211copy_kernelERNS_14TensorIteratorEb@plt", "at::native::copy_kernel"),
        ("_ZN2at6native12_GLOBAL__N_110add_kernelERNS_18TensorIteratorBaseE", "at::native::add_kernel"),
        ("_ZN2at6TensorD2Ev", "at::Tensor::~Tensor"),
        ("_ZThn8_N2at14TensorIterator4metaEv", "at::TensorIterator::meta"),
        ("_ZNK3c106Device3strB5cxx11Ev", "c10::Device::str"),
        ("sgemm_", "sgemm_"),
        ("sgemm_.part.0", "sgemm_"),
        ("std::vector<long, std::allocator<long> > at::infer<int>(int) const", "at::infer"),
        ("at::Tensor const& at::native::DEFAULT::pick<float>(at::Tensor const&)", "at::native::pick"),
        ("unsigned long long* ns::count<2>()", "ns::count"),
        ("void (*c10d::toFunction<float>(Op const&))(void*, long)", "c10d::toFunction"),
        ("decltype (f(1)) ns::apply<F>(F)", "ns::apply"),
        (
            "at::native::MulFunctor<float>::operator()(float, float) const",
            "at::native::MulFunctor::operator()",
        ),
        ("std::ostream& at::operator<< <int>(std::ostream&, int)", "at::operator<<"),
        ("bool c10::operator><A>(A, A)", "c10::operator>"),
        ("c10::Ptr<T>::operator->() const", "c10::Ptr::operator->"),
        ("c10::Ptr<T>::operator bool() const", "c10::Ptr::operator bool"),
        ("operator new[](unsigned long)", "operator new[]"),
        ("at::native::copy_(at::Tensor&, bool) + 0x6a", "at::native::copy_"),
        ("at::native::f(int) [clone .constprop.0]", "at::native::f"),
        ("void at::native::reduce_kernel<512, 1, at::native::ReduceOp<flo...", "at::native::reduce_kernel"),
    ],
)
def test_qualified_name(symbol, qualified):
    assert parse_symbol(symbol).qualified == qualified


@pytest.mark.parametrize(
    "symbol",
    [
        "at::native::f(int)::{lambda()#1}::operator()() const::{lambda(float)#2}::operator()(float) const",
        "at::native::f(int)::$_0::operator()() const",
        "at::native::f(int)::'lambda'(float)::operator()(float) const",
        "at::native::f(int)::<lambda()>::operator()",
    ],
)
def test_a_lambda_belongs_to_its_function(symbol):
    found = parse_symbol(symbol)
    assert (found.qualified, found.parameters, found.local) == ("at::native::f", ("int",), True)


def test_template_arguments_and_parameters_are_kept_whole():
    found = parse_symbol(
        "void at::launch<4, at::Add<float>, std::array<char*, 3ul> >(int, void (*)(int, long))"
    )
    assert found.template_arguments == ("4", "at::Add<float>", "std::array<char*, 3ul>")
    assert found.parameters == ("int", "void (*)(int, long)")
    assert (found.name, found.local) == ("launch", False)


def test_a_symbol_too_long_for_the_runtime_keeps_its_name():
    assert parse_symbol("_ZN2at6native4loopIJ" + "i" * 5000 + "EEEvv").qualified == "at::native::loop"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("_ZNE1a:<>(){}, \0é"))
def test_any_text_is_accepted(text):
    assert isinstance(parse_symbol(text).qualified, str)
    assert text.startswith(("_Z", "__Z")) or demangle(text) == text
