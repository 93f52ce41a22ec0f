import pytest

from kernelindex.sources.github import GitHub
from tests.sources.rigs import Internet

REPO, SHA = "example/kernels", "c" * 40
API = f"https://api.github.com/repos/{REPO}"
COMMIT = {"sha": "b" * 40, "commit": {"committer": {"date": "2023-05-01T12:00:00+02:00"}}}


@pytest.mark.parametrize(
    ("reply", "date"), [([COMMIT], "2023-05-01T10:00:00Z"), ([], None), (404, None)]
)
def test_a_files_last_change_takes_one_call(reply, date):
    net = Internet({f"{API}/commits": reply})
    assert GitHub(net.fetcher).last_change(REPO, SHA, "docs/a&b.md") == date
    (request,) = net.requests
    assert dict(request.url.params) == {"sha": SHA, "path": "docs/a&b.md", "per_page": "1"}


@pytest.mark.parametrize(
    ("reply", "is_on_it"),
    [
        ({"status": "identical"}, True),
        ({"status": "behind"}, True),
        ({"status": "ahead"}, False),
        ({"status": "diverged"}, False),
        (404, False),
    ],
)
def test_whether_the_default_branch_holds_a_commit_takes_one_call(reply, is_on_it):
    net = Internet({f"{API}/compare/HEAD...{SHA}": reply})
    assert GitHub(net.fetcher).is_on_default_branch(REPO, SHA) is is_on_it
    assert len(net.requests) == 1
