"""Bit flags that readers and linkers leave on nodes and edges for ranking to weigh.

Plain integers, not `enum.IntFlag`, whose operators are too slow for half a million edges.
"""


class NodeTrait:
    PLACEHOLDER = 1  # does nothing but throw, as in "not compiled with that library"
    COMPUTES = 2  # holds a loop or a dtype switch
    QUERY = 4  # returns a number, a flag, a shape or the like
    SPECIAL_MEMBER = 8  # constructor or destructor
    METHOD = 16
    VIEW = 32  # operator that returns an alias of its input
    FACTORY = 64  # operator that takes tensor options
    OUT_VARIANT = 128
    FUNCTOR = 256  # an `operator()`
    PUBLIC = 512  # a Python name that users call
    META = 1024  # works out the shapes of the results, and computes nothing
    RETURNS_TENSOR = 2048
    CLASS = 4096
    LOOPS_OVER_DATA = 16384  # takes a pointer to a tensor's elements, and holds a loop that does something
    COMPILED = 1 << 20  # a wheel has its name and not its source
    ENTERS_CPP = 1 << 25  # a name that an extension binds, or a function that calls C through ctypes
    FORWARDS = 8192  # another spelling of an operator, such as `a * b`
    TWO_STEP = 1 << 21  # a generated wrapper that calls a shape function and then an implementation


class EdgeTrait:
    RESULT = 1  # the caller returns this call's value
    STATEMENT = 2  # called for its effect
    WRITES = 4  # a statement that is handed something the caller returns
    CONDITION = 8  # evaluated to choose a branch or a size
    CHECK = 16  # part of an assertion or an error report
    ARGUMENT = 32  # its value is handed to another call
    EARLY_EXIT = 64  # in a branch that leaves before the rest of the caller
    LAUNCH = 128
    LOOP = 256
    LAMBDA = 512
    FEEDS_RESULT = 1024  # the returned value is computed from it
    NOT_EAGER = 2048  # for a compiler or a tracer: not on an eager call's route
    SERVES_META = 4096  # a Python kernel that runs for tensors without data, in place of any in C++
    STAND_IN = 8192  # serves its key only if nothing else is registered for it
