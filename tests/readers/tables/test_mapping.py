import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.errors import InputError
from kernelindex.readers.tables.mapping import load_mapping
from tests.readers.boards.reading import claims_and_notes, only

LONG = """
subject = "{impl}"
baseline = "torch"
operation = "matmul"
gpu = "H100"
shape = ["m"]
figures = [{ column = "time", unit = "us" }]
"""


def mapped(data, mapping=LONG, path="results.csv", **hints):
    return claims_and_notes(data, path, hints={"mapping": tomllib.loads(mapping), **hints})


def speedups(claims):
    return [claim.value for claim in claims if claim.metric == "speedup"]


def test_a_long_table_gives_timings_and_speedups_over_the_baselines_rows():
    claims, _ = mapped("impl,m,time\nours,8,2\nours,16,8\nTorch,8,4\nTorch,16,4\nours,32,1\n")
    assert speedups(claims) == [2, 0.5]
    baseline = only(claims, is_baseline=True, shape={"M": 8})
    assert (baseline.value, baseline.operation, baseline.gpu) == (4e-6, "gemm", "H100")
    assert only(claims, value=2).linked("baseline_timing") == baseline.id


def test_repeats_are_paired_in_turn_and_an_unclear_baseline_is_not_guessed():
    claims, _ = mapped("impl,m,time\nours,8,1\ntorch,8,2\nours,8,1\ntorch,8,3\nours,8,1\n")
    assert speedups(claims) == [2, 3]


def test_another_dtype_is_the_baseline_only_if_it_is_the_only_one():
    mapping = 'dtype = "{type}"\n' + LONG
    rows = "impl,type,m,time\nours,fp8,8,1\ntorch,fp16,8,2\n"
    assert only(mapped(rows, mapping)[0], metric="speedup").context["baseline_dtype"] == "fp16"
    assert speedups(mapped(rows + "torch,fp8,16,2\n", mapping)[0]) == []


def test_a_stated_ratio_links_to_its_timings_and_replaces_the_derived_one():
    wide = """
    baseline = "ref"
    shape = ["n"]
    figures = [
        { columns = '(?P<impl>\\w+)_ms', unit = "ms", subject = "{impl}" },
        { column = "gain", unit = "x", subject = "new", timings = ["new_ms", "ref_ms"] },
    ]
    """
    claims, _ = mapped("n,new_ms,ref_ms,gain\n8,1,3,2.9\n16,1,4,\n", wide)
    assert speedups(claims) == [2.9, 4]
    links = [only(claims, id=link.id).figure for link in only(claims, value=2.9).links]
    assert links == [1, 3]


def test_column_names_may_hold_the_shape():
    transposed = """
    subject = "{kernel}"
    figures = [{ columns = '(?P<size>\\d+)', unit = "TFLOP/s", shape = { M = "size", K = 64 } }]
    """
    claims, _ = mapped("kernel,128,256\ntiled,1.5,2.5\n", transposed)
    assert [claim.shape for claim in claims] == [{"K": 64, "M": 128}, {"K": 64, "M": 256}]


def test_cells_may_carry_a_unit_or_a_spread_and_others_are_counted():
    claims, notes = mapped("impl,m,time\na,1,3 ms\nb,1,2 ± 0.1\nc,1,OOM\nd,1,soon\ne,big,1\n")
    assert [claim.value for claim in claims] == [0.003, 2e-6, 1e-6]
    assert claims[1].context["spread"] == 0.05
    assert (claims[2].shape, claims[2].context["M"]) == (None, "big")
    assert "no result (1, the first at line 4: OOM)" in notes
    assert "no number (1, the first at line 5: soon)" in notes


def test_json_records_and_lines_have_their_own_places():
    mapping = 'subject = "{name}"\nfigures = [{ column = "stats.p50", unit = "ms" }]\n'
    records = [{"name": "a", "stats": {"p50": 1}}, {"name": "b", "stats": {"p50": 2}}]
    in_list, _ = mapped({"runs": records}, 'records = "/runs"\n' + mapping)
    by_line, _ = mapped("\n".join(map(json.dumps, records)), mapping)
    assert in_list[1].provenance.pointer == "/runs/1/stats/p50"
    assert by_line[1].provenance.line == 2
    assert [claim.id for claim in in_list] == [claim.id for claim in by_line]


def test_a_new_date_or_version_is_the_same_measurement():
    mapping = 'date = "{day}"\nversions = { lib = "{lib}" }\n' + LONG
    header = "impl,m,time,day,lib\n"
    old, new = (
        mapped(f"{header}a,8,1,{cells}\n", mapping)[0][0]
        for cells in ("2025-01-02,1.10", "2025-03-04 10:00,2.0")
    )
    assert old.id == new.id
    assert (old.context["versions"], new.measured_on) == ({"lib": "1.10"}, "2025-03-04")


@pytest.mark.parametrize(
    ("mapping", "complaint"),
    [
        (LONG.replace('"time"', '"tmie"'), "column 'tmie', which is not there.*impl, m, time"),
        (LONG.replace("{impl}", "{kernel}"), "column 'kernel'"),
        (LONG.replace(', unit = "us"', ""), "column 'time': no unit is given"),
        (LONG.replace('"us"', '"furlongs"'), "'furlongs' is not known"),
        (LONG.replace('"us"', '"us", metric = "flops"'), "no unit of flops"),
        (LONG.replace("column =", "columns =").replace("time", "x+"), "no column matches"),
        (LONG.replace("column =", "columns =").replace("time", "("), "not a regular expression"),
        (LONG.replace("subject", "subjekt"), "subjekt: no such setting"),
        (LONG + 'skip = [{ reason = "all" }]', "give when or unless"),
    ],
)
def test_a_wrong_mapping_is_explained(mapping, complaint):
    with pytest.raises(InputError, match=complaint):
        mapped("impl,m,time\nours,8,2\n", mapping)


def test_a_mapping_file_survives_being_stored_as_json(tmp_path):
    path = tmp_path / "mapping.toml"
    path.write_text(LONG + 'skip = [{ unless = { ok = true }, reason = "failed runs" }]')
    stored = json.loads(json.dumps(load_mapping(path)))
    data = "impl,m,time,ok\na,8,2,TRUE\nb,8,1,false\n"
    claims, notes = claims_and_notes(data, hints={"mapping": stored})
    assert [claim.subject for claim in claims] == ["a"]
    assert "failed runs (1," in notes
    path.write_text("figures = [")
    with pytest.raises(InputError, match=r"mapping\.toml: not valid TOML"):
        load_mapping(path)


ROWS = st.lists(
    st.tuples(st.sampled_from(["ours", "torch"]), st.integers(1, 99), st.integers(1, 999)),
    min_size=1,
    max_size=6,
    unique_by=lambda row: row[:2],
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    ROWS,
    st.sampled_from([(0, 1, 2), (1, 0, 2)]),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_ids_do_not_depend_on_how_a_table_was_saved(rows, order, separator, newline):
    plain = "impl,m,time\n" + "".join(f"{impl},{m},{time}\n" for impl, m, time in rows)
    respelled = [("IMPL", "M", "Time"), *((i, f"{m}.0", f"{t}.00") for i, m, t in reversed(rows))]
    other = "\ufeff" + "".join(
        separator.join(row[at] for at in order) + newline for row in respelled
    )
    assert {claim.id for claim in mapped(plain)[0]} == {claim.id for claim in mapped(other)[0]}


def test_names_match_in_any_spelling_but_an_exact_name_wins():
    mapping = 'shape = { rows = "M", tile = "m" }\nfigures = [{ column = "run_time", unit = "s" }]'
    claims, notes = mapped("M,m,Run Time\n64,8,2\n128,8,\n", mapping)
    assert [(claim.figure, claim.shape) for claim in claims] == [(2, {"rows": 64, "tile": 8})]
    assert "rows with no figure (1, the first at line 3)" in notes
