"""Dtypes: as a described call writes them, as Python does, and as the profiler spells them."""

# In the order of c10::ScalarType, whose numbers the profiler gives for a dtype argument.
_DTYPES = (
    ("u8", "uint8", "unsigned char"),
    ("i8", "int8", "signed char"),
    ("i16", "int16", "short int", "short"),
    ("i32", "int32", "int"),
    ("i64", "int64", "long int", "long", "long long", "__int64"),
    ("f16", "float16", "c10::Half", "struct c10::Half"),
    ("f32", "float32", "float"),
    ("f64", "float64", "double"),
    ("c32", "complex32", "c10::complex<c10::Half>"),
    ("c64", "complex64", "c10::complex<float>"),
    ("c128", "complex128", "c10::complex<double>"),
    ("b8", "bool"),
    *[()] * 3,
    ("bf16", "bfloat16", "c10::BFloat16", "struct c10::BFloat16"),
)
SHORT_DTYPES = {spelling: names[0] for names in _DTYPES for spelling in names[1:]}
PYTHON_DTYPES = {names[0]: names[1] for names in _DTYPES if names}
DTYPE_BY_NUMBER = {str(number): names[0] for number, names in enumerate(_DTYPES) if names}
PROFILED_DTYPES = {spelling: names[1] for names in _DTYPES for spelling in names[1:]}  # to Python's
