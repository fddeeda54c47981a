import os
import subprocess
import sys

import pytest
import torch

from mbrl.errors import MbrlError
from mbrl.runtime.device import resolve_device, resolve_precision


@pytest.mark.parametrize(("name", "cause"), [("cuda:99", "needs a GPU"), ("tpu", "Unknown device")])
def test_an_absent_device_is_an_error(name, cause):
    with pytest.raises(MbrlError, match=cause):
        resolve_device(name)


@pytest.mark.parametrize(("major", "expected"), [(7, torch.float32), (8, torch.bfloat16)])
def test_gpu_precision_follows_its_capability(monkeypatch, major, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (major, 0))
    assert resolve_precision("auto", torch.device("cuda")) == expected


def test_a_cpu_held_to_avx2_uses_float32():
    code = (
        "from mbrl.runtime.device import *; print(resolve_precision('auto', resolve_device('cpu')))"
    )
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output == "torch.float32\n"
