"""What the names and conditions in a framework's source say about a call. Data for ranking."""

import re

# Operators that prepare or move data for the operator that does the work.
HOUSEKEEPING_OPERATORS = re.compile(
    r"_?copy_?|_copy_from\w*|_?to(_copy)?|type_as|contiguous|clone|fill_|zero_|resize\w*|set_|detach_?|item"
    r"|_unsafe_view|resolve_(conj|neg)|conj_physical_?|lift_fresh|scalar_tensor|\w+_like|new_\w+|_assert\w*|\w*_check_\w*|record_stream"
    r"|zeros|ones|empty\w*|full|(as_)?tensor"
)
# Words in the name of a function that does the same.
HOUSEKEEPING_FUNCTIONS = re.compile(
    r"checks?|validate|verify|assert|warn|api|logging|resize|maybe|(un)?wrap|unpack|infer|prepare|setup|ensure"
    r"|is|has|can|use|should|get|set|make|create|alloc(ate)?|propagate|borrow|record|init(ialize)?|parse|expand"
    r"|itensor|view|alert|build|clone|meta|descriptor|guard|sizes?|strides?|shapes?|register|lazy"
    r"|raise|warning|update|pack|stash|convert|preprocess|choice"
)
CONVERSIONS = re.compile(r"[a-z]To[A-Z]")
# Words that say where or how a job is done, not which job.
FILLER_WORDS = {"impl", "kernel", "out", "stub", "template", "symint", "operator", "thp", "variable"}
FILLER_WORDS |= {"cpu", "cuda", "mps", "cudnn", "mkldnn", "native", "internal", "tensor"}
FILLER_WORDS |= {"dispatch", "launch", "apply", "forward"}
# Below the operators: a loop here is bookkeeping, not the computation.
LIBRARY_FOLDERS = re.compile(
    r"/(c10/|csrc/jit/|ATen/(core/|cpu/|templates/|Tensor|Parallel|Infer|Expand|Named))"
)
# Vendor calls that set the stage rather than compute.
VENDOR_SETUP = re.compile(
    r"Get|Set(?!$)|Create|Destroy|Init|[Bb]uffer[Ss]ize|Synchronize|Event|Stream|Malloc|Memset|constantWith|Free|Occupancy"
    r"|Handle|Error|Access|Descriptor|_config$|::check_|[aA]ttribute|Builder|_(get|set|init|queue|create|destroy|free|malloc)"
    r"|::(tensor|dims|desc|attr_t|memory|engine|stream)\b|::\w*(iterator|Iterator|_t|params)$"
    r"|::(make_|get|pair|tuple|plus|minus|equal_to|swap|device_ptr|cuda|raw_|detail|Sum|Max|Min|complex)"
)
# Libraries that compute one number at a time, from inside a kernel.
SCALAR_LIBRARIES = frozenset({"cuRAND", "SLEEF"})
# In a branch's condition or a callee's name, these mark an uncommon input.
SPECIAL_CASES = re.compile(
    r"[sS]parse|[qQ]uantiz|isQInt|[nN]ested|is_mkldnn|kMkldnn|zerotensor|is_meta|kMeta|is_complex|isComplex"
    r"|is_conj|is_neg|has_names|[dD]imname|[fF]loat8|Empty\b|[sS]ubclass|[fF]unctorch|[fF]unctionalTensor"
    r"|[nN]umel(\(\))? (==|<=) [01]\b|[sS]izes?([(\[]\w*[)\]])? == 0|dim\(\) == 0|\b[a-zA-Z] == 0$"
    r"|[tT]racing|torch_function|is_scripting|_symbolic|is_compiling"
    r"|C10_MOBILE|[xX]nnpack|Winograd|Overrideable|[tT]unable|GradMode::is_enabled|UNLIKELY|aarch64|_WIN32|_MSC_VER|FBCODE"
)
# Less usual than their alternatives, but common enough to show.
MINOR_CASES = re.compile(
    r"== [01]\b|> 0\.0|is not None|ChannelsLast|channels_last|BFloat16|Half|[rR]educed|[mM]agma"
    r"|[tT]ranspose|has_out|Reduction::|[dD]eterministic"
)
RARER_VARIANTS = re.compile(r"3d|[mM]agma")  # in a callee's name
# In the name that a trace starts from, these make the variant that they name the usual one.
TOPICS = re.compile(r"transpose|sparse|quantiz|nested")
USUAL_CASES = re.compile(
    r"[\w.]*contiguous(\(\))?|.*== [\w.]*dim\w*(\(\))? - 1|[\w.]+ is None"
    r"|[\w:]*(use_|_is_acceptable|(?<!is)_enabled)\w*\([^&|]*\)"
)
# Words that tie a condition or a name to one device.
DEVICE_WORDS = {
    "cpu": r"(?<![a-z])cpu(?![a-z])|CPU|[mM]kldnn|MKLDNN|[oO]nednn|[nN]npack|FBGEMM",
    "cuda": r"(?<![a-z])cuda(?![a-z])|Cuda|(?<!__)CUDA(?!_VERSION|RT|_ARCH)|[cC]udnn|CUDNN",
    "mps": r"(?<![a-z])mps(?![a-z])|Mps|MPS",
    "xpu": r"(?<![a-z])xpu(?![a-z])|XPU",
    "hip": r"(?<![a-z])(hip|rocm)(?![a-z])|HIP|ROCM|[mM]iopen|MIOPEN",
    "vulkan": r"[vV]ulkan|VULKAN",
    "metal": r"(?<![a-z])metal(?![a-z])|kMetal",
    "privateuse1": r"[pP]rivate[uU]se|(?<![a-z])(xla|lazy_tensor|mtia|hpu)(?![a-z])|XLA",
}
