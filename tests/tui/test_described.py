"""A described call in the explorer."""


async def test_a_described_call_opens_on_its_own_route(browse):
    async with browse("f32[2, 3] @ f32[3, 4]", device="cuda") as reader:
        assert reader.names[0] == "Tensor.__matmul__" and reader.names[-1] == "gemm_kernel"
        assert "returns f32[2, 4]" in reader.details


async def test_a_bad_call_is_explained(browse):
    async with browse("f32[2, 3] @ f32[3") as reader:
        assert "never closed" in reader.messages
