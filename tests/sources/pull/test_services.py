"""The bundled entries of web services and datasets, against made-up replies."""

import json

import httpx
import pytest

from kernelindex.sources.catalog import load_catalog
from tests.readers.boards.test_gpumode import ENTRY, RUN
from tests.readers.boards.test_inferencex import ROW
from tests.readers.boards.test_traces import SOL_PROBLEM, trace
from tests.sources.pull.upstream import NEWEST, Upstream

SOL = "https://research.nvidia.com/benchmarks/sol-execbench/api"
GPUMODE = "https://www.gpumode.com/api"


def submission(number):
    return {
        "id": number,
        "username": "example-lab",
        "kernel_name": "001_softmax",
        "status": "COMPLETED",
        "is_correct": True,
        "sol_score": None,
        "latency_ms": number / 10,
    }


def sol_service(numbers, *, obeys_offset=True, total=None):
    def page(request):
        offset = int(request.url.params.get("offset", 0)) if obeys_offset else 0
        listed = [submission(number) for number in numbers[offset : offset + 2]]
        return {"data": {"submissions": listed, "total": total or len(numbers)}}

    upstream = Upstream()
    upstream.replies = {
        f"{SOL}/kernels": {"data": {"kernels": [{"id": 1}]}},
        f"{SOL}/kernels/1": {"data": SOL_PROBLEM},
        f"{SOL}/submissions": page,
    }
    return upstream


def test_sol_pages_are_one_private_document_that_a_new_submission_only_adds_to(index):
    assert sol_service([5, 4, 3, 2, 1]).sync(index.store, "sol-execbench")[0].added == 6
    (again,) = sol_service([6, 5, 4, 3, 2, 1]).sync(index.store, "sol-execbench")
    assert (again.added, again.removed, again.errors) == (1, 0, ())
    assert not any(index.store.version_of(c.id).origin.shareable for c in index.search(""))


def test_sol_paging_that_is_ignored_is_noted_and_paging_that_breaks_off_is_an_error(index):
    (result,) = sol_service([3, 2, 1], obeys_offset=False).sync(index.store, "sol-execbench")
    assert "gives only 2 of 3 submissions" in result.notes[0]
    (result,) = sol_service([9, 8], total=4).sync(index.store, "sol-execbench")
    assert "ends before its 4 submissions" in result.errors[0]
    assert result.removed == 0


def test_gpumode_boards_fail_one_by_one_and_empty_ones_are_passed_over(index):
    def board(rankings):
        return {"code": 0, "data": {"name": "trimul", "gpu_types": [], "rankings": rankings}}

    upstream = Upstream()
    upstream.replies = {
        f"{GPUMODE}/leaderboard-summaries": {
            "data": {"leaderboards": [{"id": n} for n in range(4)]}
        },
        f"{GPUMODE}/leaderboard/0": {"code": 10404, "message": "no such board", "data": None},
        f"{GPUMODE}/leaderboard/1": "<html>Down for maintenance</html>",
        f"{GPUMODE}/leaderboard/2": board({}),
        f"{GPUMODE}/leaderboard/3": board({"H100": [ENTRY]}),
    }
    (result,) = upstream.sync(index.store, "gpumode")
    assert (result.documents, result.added, len(result.errors)) == (1, 2, 2)
    assert {claim.provenance.url for claim in index.search("")} == {f"{GPUMODE}/leaderboard/3"}


def test_dataset_rows_are_paged_and_a_cold_index_is_explained(index):
    def page(request):
        query = request.url.params
        if query["config"] == "trimul_submissions":
            return httpx.Response(500)
        total = 130 if query["config"] == "amd_successful_submissions" else 0
        numbers = range(total)[int(query["offset"]) :][: int(query["length"])]
        return {"rows": [{"row": RUN | {"run_id": n, "run_result": {}}} for n in numbers]}

    upstream = Upstream()
    upstream.replies["https://datasets-server.huggingface.co/filter"] = page
    (result,) = upstream.sync(index.store, "gpumode:dataset")
    assert (result.documents, result.added) == (2, 130)
    assert ["15 minutes" in error for error in result.errors] == [True]


@pytest.mark.parametrize("partial", [False, True])
def test_a_dataset_that_was_searched_only_in_part_is_noted(index, partial):
    def page(request):
        return {"rows": [], "partial": partial and "trimul" in request.url.params["config"]}

    upstream = Upstream()
    upstream.replies["https://datasets-server.huggingface.co/filter"] = page
    (result,) = upstream.sync(index.store, "gpumode:dataset")
    assert ["trimul" in note and "first 5 GB" in note for note in result.notes] == [True] * partial


@pytest.mark.parametrize("is_listed", [True, False])
def test_inferencex_models_that_the_entry_does_not_name_are_read_or_noted(index, is_listed):
    api = "https://inferencex.semianalysis.com/api"
    model = {"name": "model", "schema": {"enum": ["GLM-5", "Newest-1"]}}
    upstream = Upstream()
    upstream.replies[f"{api}/v1/benchmarks"] = []
    upstream.replies[f"{api}/v1/benchmarks?model=Newest-1"] = [ROW]
    parameters = [{"name": "date"}, model] if is_listed else []
    upstream.replies[f"{api}/openapi.json"] = {
        "paths": {"/api/v1/benchmarks": {"get": {"parameters": parameters}}}
    }
    (result,) = upstream.sync(index.store, "inferencex")
    assert result.documents == is_listed
    assert any("does not name are left out" in note for note in result.notes) != is_listed
    assert upstream.requests.count(f"{api}/v1/benchmarks?model=GLM-5") == 1


def test_inferencex_asks_for_each_model_and_names_one_that_is_unknown(index):
    def results(request):
        known = {"GLM-5": [ROW], "Kimi-K2.5": httpx.Response(400)}
        return known.get(request.url.params["model"], [])

    upstream = Upstream()
    upstream.replies["https://inferencex.semianalysis.com/api/v1/benchmarks"] = results
    (result,) = upstream.sync(index.store, "inferencex")
    assert any("Kimi-K2.5: no such model" in error for error in result.errors)
    assert {claim.provenance.license for claim in index.search("")} == {None}
    assert result.added == 4


def test_a_dataset_is_pinned_its_redirects_are_followed_and_its_definitions_are_read(index):
    (location,) = load_catalog()["flashinfer-bench"].huggingface
    home, path = f"https://huggingface.co/datasets/{location.repo}", "traces/lab/norm/n.jsonl"
    definition = json.dumps({"name": "rmsnorm_h128", "inputs": {"x": {"dtype": "bfloat16"}}})
    files = {path: trace(), "definitions/norm/rmsnorm_h128.json": definition}
    listing = [{"rfilename": name, "size": len(text)} for name, text in files.items()]
    upstream = Upstream()
    upstream.replies = {
        home.replace("/datasets", "/api/datasets") + "/revision/main": {
            "sha": NEWEST,
            "siblings": listing,
        },
        **{f"{home}/resolve/{NEWEST}/{name}": text for name, text in files.items()},
        f"{home}/resolve/{NEWEST}/{path}": httpx.Response(
            302, headers={"location": "https://cdn.example.org/1"}
        ),
        "https://cdn.example.org/1": trace(),
    }
    upstream.sync(index.store, "flashinfer-bench", latest=True)
    (claim,) = index.search("metric:speedup")
    assert (claim.dtype, claim.provenance.url) == ("bf16", f"{home}/blob/{NEWEST}/{path}#L1")
