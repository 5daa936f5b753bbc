from tiny import BLEND, check


def test_a_python_name_reaches_each_devices_kernel(index_of):
    check(
        index_of(BLEND),
        "Tensor.blend",
        """
        Tensor.blend native_functions.yaml:1
          bind THPVariable_blend native_functions.yaml:1
            call aten::blend native_functions.yaml:1
              dispatch CPU blend Blend.cpp:4
                call blend_stub Blend.cpp:3
                  dispatch CPU blend_kernel BlendKernel.cpp:3
                  dispatch CUDA blend_kernel BlendKernel.cu:6
                    launch blend_elements BlendKernel.cu:3
              dispatch CUDA blend Blend.cpp:4
              backward BlendBackward0 derivatives.yaml:1
                call aten::smooth native_functions.yaml:5
                  dispatch CompositeImplicitAutograd smooth Blend.cpp:10
                    call aten::blend native_functions.yaml:1
        """,
    )
