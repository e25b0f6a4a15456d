import pytest
import torch


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def device(request):
    """Makes each device the default in turn."""
    torch.manual_seed(0)
    with torch.device(request.param):
        yield request.param
