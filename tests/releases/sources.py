"""The sources that release 0.1 read to write the files in first/.

It ingested `hosted` after each commit, then `unhosted` and `loose` (with --dtype fp16), and added
one claim by hand. It corrected and reran the 1 ms claim after the first commit. At the end it
corrected the 5 ms claim and bundled it, and hid one claim of `loose`. The commits' dates are
fixed, and so are their hashes.
"""

from tests.sources.rigs import MIT, Repo

REMOTE = "https://github.com/example/kernels.git"
README = """# Tiled

## On H100

Our gemm is {speedup}x faster than cuBLAS. Our softmax takes 5 ms, and our scan is 1,8x faster.

| N | torch (ms) | ours (ms) |
|---|---|---|
| 1024 | 3.0 | 1.5 |
| 2048 | 6.0 | 2.5 |
"""
ROWS = "kernel,block,time_ms\nfused,128,1.0\nsplit,128,2.0\n"
LOOSE = "kernel,N,latency_ms\nsort,64,0.7\nsort,128,1.9\n"
RECIPE = (
    'repository = ""\nrun = "echo took 1.0"\n[figure]\npattern = "took ([0-9.]+)"\nunit = "ms"\n'
)
COMMITS = (
    {"README.md": README.format(speedup=2), "rows.csv": ROWS, "old.csv": LOOSE, "LICENSE": MIT},
    {"README.md": README.format(speedup=3), "rows.csv": ROWS + "fused,256,0.9\n", "old.csv": None},
)


def hosted(folder):
    repo = Repo(folder / "kernels", REMOTE)
    for files in COMMITS:
        repo.commit(files)
    return repo


def unhosted(folder):
    repo = Repo(folder / "lab")
    repo.commit({"bench.csv": LOOSE.replace("sort", "merge")})
    return repo


def loose(folder):
    path = folder / "h100" / "times.csv"
    path.parent.mkdir(parents=True)
    path.write_text(LOOSE.replace("sort", "radix"))
    return path
