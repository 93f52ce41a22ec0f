import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.gpus import Hardware, architectures_named, find_gpus, parse_arch, parse_gpu


@pytest.mark.parametrize(
    ("name", "gpu", "variant"),
    [
        ("NVIDIA H100 80GB HBM3", "H100", "SXM"),
        ("NVIDIA H100-SXM-80GB", "H100", "SXM"),
        ("h100_sxm", "H100", "SXM"),
        ("H100SXM5", "H100", "SXM"),
        ("NVIDIA H100 PCIe", "H100", "PCIe"),
        ("H100 (80GB, PCIe)", "H100", "PCIe"),
        ("H100 94GB", "H100", "NVL"),
        ("H100 80GB", "H100", "80GB"),
        ("H100", "H100", None),
        ("H100 server", "H100", None),
        ("NVIDIA H200", "H200", "SXM"),
        ("H200", "H200", None),
        ("NVIDIA GH200 480GB", "GH200", "96GB"),
        ("NVIDIA A100-SXM4-40GB", "A100", "SXM 40GB"),
        ("NVIDIA A100 80GB PCIe", "A100", "PCIe 80GB"),
        ("NVIDIA A100-SXM4-40GB MIG 3g.20gb", "A100", "SXM 40GB MIG 3g.20gb"),
        ("NVIDIA A10", "A10", None),
        ("A10G_modal", "A10G", None),
        ("NVIDIA B200-SXM-180GB", "B200", None),
        ("NVIDIA GB200 NVL72", "GB200", None),
        ("l40s", "L40S", None),
        ("NVIDIA L4-PCIe-24GB", "L4", None),
        ("NVIDIA L2", "L2", None),
        ("Tesla T4", "T4", None),
        ("Tesla V100S-PCIE-32GB", "V100S", None),
        ("Quadro GV100", "GV100", None),
        ("Quadro RTX 6000", "Quadro RTX 6000", None),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada", None),
        ("NVIDIA RTX 4000 SFF Ada Generation", "RTX 4000 Ada", "SFF"),
        ("A6000", "RTX A6000", None),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX PRO 6000", "Server"),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "RTX PRO 6000", "Max-Q"),
        ("rtx_pro_6000_server", "RTX PRO 6000", "Server"),
        ("RTX4070TiSUPER", "RTX 4070 Ti SUPER", None),
        ("NVIDIA GeForce RTX 4090 D", "RTX 4090D", None),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "RTX 4090", "Laptop"),
        ("RTX 4090 48GB", "RTX 4090", "48GB"),
        ("cuda_l2_3090_F32F16F16F32_speedup.csv", "RTX 3090", None),
        ("resultsH100.csv", "H100", None),
        ("gemmcomparisonmi350x.csv", "MI350X", None),
        ("NVIDIA Jetson AGX Thor 128G", "Jetson AGX Thor", None),
        ("DGX Spark", "GB10", None),
        ("AMD Instinct™ MI300X 192GB HBM3", "MI300X", None),
        ("MI250 (1 GCD)", "MI250", "1 GCD"),
        ("AMD Radeon RX 7900 XTX", "RX 7900 XTX", None),
        ("Radeon 8060S Graphics (RADV STRIX_HALO)", "Radeon 8060S", None),
    ],
)
def test_catalogued_names(name, gpu, variant):
    hardware = parse_gpu(name)
    assert (hardware.gpu, hardware.gpu_variant) == (gpu, variant)
    assert hardware.arch is not None


@pytest.mark.parametrize(
    ("name", "gpu", "vendor"),
    [
        ("NVIDIA X300", "X300", "NVIDIA"),
        ("NVIDIA GeForce RTX 6090 Ti", "RTX 6090 Ti", "NVIDIA"),
        ("NVIDIA RTX 5880 Ada Generation", "RTX 5880 Ada", "NVIDIA"),
        ("NVIDIA TITAN X", "TITAN X", "NVIDIA"),
        ("RTX 4000", "RTX 4000", "NVIDIA"),
        ("AMD Instinct MI455X", "MI455X", "AMD"),
        ("AMD Radeon RX 6600 XT", "RX 6600 XT", "AMD"),
        ("AMD Radeon RX Vega 64", "Radeon RX Vega 64", "AMD"),
        ("M2Pro", "M2 Pro", "Apple"),
        ("Apple M1 Max", "M1 Max", "Apple"),
        ("Intel(R) HD Graphics 620", "HD 620", "Intel"),
        ("Intel(R) Arc Pro(R) B60", "Arc Pro B60", "Intel"),
        ("Intel(R) Arc(TM) 140T GPU", "Arc 140T", "Intel"),
        ("Mali-G78", "Mali-G78", "Arm"),
        ("Gaudi2", "Gaudi 2", "Intel"),
        ("Ascend910B", "Ascend 910B", "Huawei"),
        ("TPU v5e", "TPU v5e", "Google"),
    ],
)
def test_other_devices_keep_their_bare_model(name, gpu, vendor):
    assert parse_gpu(name) == Hardware(gpu, vendor=vendor)


@pytest.mark.parametrize(
    ("name", "hardware"),
    [
        ("gfx942:sramecc+:xnack-", Hardware(arch="gfx942", vendor="AMD")),
        ("Hopper", Hardware(arch="sm_90", vendor="NVIDIA")),
        ("Ampere", Hardware(vendor="NVIDIA")),
        ("NVIDIA", Hardware(vendor="NVIDIA")),
        ("MI300x8", Hardware(gpu_count=8, arch="gfx942", vendor="AMD")),
        ("AMD Instinct MI250X/MI250", Hardware(None, "1 GCD", None, "gfx90a", "AMD")),
        ("MI300X (x8) and MI325X (x16)", Hardware(arch="gfx942", vendor="AMD")),
        ("A100/H100", Hardware(vendor="NVIDIA")),
    ],
)
def test_a_name_of_several_products_gives_no_gpu(name, hardware):
    assert parse_gpu(name) == hardware


@pytest.mark.parametrize(
    "name",
    [
        "",
        "AMD EPYC 9575F",
        "NVIDIA Grace CPU",
        "AMD Radeon Graphics",
        "cuda_l2",
        "b4_h20_s512",
        "m_4090",
    ],
)
def test_names_of_other_things(name):
    assert parse_gpu(name) is None


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("8xH100", 8),
        ("8 × NVIDIA A100", 8),
        ("H100 x8", 8),
        ("L4x4", 4),
        ("8xMi300x", 8),
        ("AMD Instinct MI355X 288GB HBM3e (x87)", 87),
        ("on 64 A100 GPUs", 64),
        ("two H100s", 2),
        ("a single 4090", 1),
        ("在8张H800上", 8),
        ("Figure 2 H100 results", None),
        ("1.5x H100 throughput", None),
        ("it reaches 2x A100 throughput", None),
        ("H100 2x faster", None),
        ("GB200 NVL72", None),
    ],
)
def test_counts(text, count):
    (mention,) = find_gpus(text)
    assert mention.hardware.gpu_count == count


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("比A100快，在H20上达到300 TFLOPS", ["A100", "H20"]),
        ("faster on a T4 than on L4", ["T4", "L4"]),
        ("A100, T4 and L4", ["A100", "T4", "L4"]),
        ("RTX 3090/4090", ["RTX 3090", "4090"]),
        ("5090 (400W)", ["5090"]),
        ("a Hopper H100 (sm_90), or Blackwell", ["H100", "Blackwell"]),
        ("H100 12 GB, H100 80 GB/s", ["H100", "H100"]),
        ("see results/h100_sxm/run.csv", ["h100_sxm"]),
        ("the NVIDIA L2 cache and an L4 cache, L2 norm", []),
        ("N=4090 on 4090 tokens, a 4090x4090 matrix, 3090 ms", []),
        ("W4A16 at p100 latency, step T4, M1 and M2 tiles, HD 720, rx 1024", []),
        ("NVIDIA R535 driver on NVIDIA x86 hosts, a Turing test", []),
    ],
)
def test_running_text(text, written):
    assert [text[mention.start : mention.end] for mention in find_gpus(text)] == written


def test_architectures():
    assert [parse_arch(text) for text in ("SM90a", "compute capability 8.6", "CDNA 3")] == [
        "sm_90",
        "sm_86",
        "gfx942",
    ]
    assert parse_arch("sm_80 and sm_90") is None
    assert parse_arch("Blackwell") is None
    assert architectures_named("ampere") == ["sm_80", "sm_86", "sm_87"]


PIECES = (
    "NVIDIA|AMD|RTX|RX|MI|H100|T4|L2|4090|300|x|8|0|Ti|GB|SXM|Ada|sm_90|TPU|v4|M1| |-|_|(|)|张|İ"
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=9).map("".join))
def test_mentions_lie_in_the_text_in_order(text):
    edges = [edge for mention in find_gpus(text) for edge in mention[:2]]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
    if (hardware := parse_gpu(text)) and hardware.gpu:
        assert hardware.vendor is not None


def test_labelled_models_keep_their_spelling(shared):
    labels = [
        claim
        for folder in ("markdown", "papers", "seeds")
        for path in shared.glob(f"gold/{folder}/*.json")
        for claim in json.loads(path.read_bytes())["claims"]
    ]
    for path in shared.glob("corpus/*/manifest.json"):
        labels += [spot for entry in json.loads(path.read_bytes()) for spot in entry["spot"]]
    names = {label["gpu"] for label in labels if label.get("gpu")}
    assert names
    assert {name for name in names if parse_gpu(name).gpu.lower() != name.lower()} == set()
