"""Whom a source credits and under which licence: citation files, page tags, licence files."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.origin import Author
from kernelindex.sources.credit import author_named, license_of, page_facts, work_from_cff
from kernelindex.sources.urls import page_document
from tests.sources.rigs import MIT, page

URL = "https://blog.example/post"
BSD = "Redistribution and use in source and binary\nforms, with or without changes, are allowed. "
CFF = b"""
title: Tiled GEMM
version: 1.10
date-released: 2026-01-02
identifiers: [{type: doi, value: "https://doi.org/10.5555/tiled"}]
authors:
  - {family-names: Family, given-names: Given, name-particle: van}
  - name: Example Lab
  - {}
"""


def test_a_citation_file_gives_people_and_organisations():
    work = work_from_cff(CFF)
    assert (work.title, work.type, work.issued) == ("Tiled GEMM", "software", "2026-01-02")
    assert work.doi == "10.5555/tiled"
    assert work.authors == (
        Author(family="van Family", given="Given"),
        Author(literal="Example Lab"),
    )


def test_the_preferred_citation_wins():
    preferred = b"""preferred-citation:
  {type: conference-paper, title: A Paper, year: 2025, month: 3, conference: {name: ExampleConf}}"""
    work = work_from_cff(CFF + preferred)
    assert (work.title, work.type, work.issued) == ("A Paper", "paper-conference", "2025-03")
    assert work.container == "ExampleConf"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, len(CFF)), st.binary(max_size=4))
def test_a_damaged_citation_file_never_raises(place, damage):
    work = work_from_cff(CFF[:place] + damage + CFF[place + 3 :])
    assert work is None or work.title


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"LICENSE": MIT}, "MIT"),
        ({"LICENSE.txt": f"Apache License\n  Version 2.0\n\nBundled code:\n{MIT}"}, "Apache-2.0"),
        ({"LICENSE": BSD}, "BSD-2-Clause"),
        ({"LICENSE": BSD + "No name may be used to endorse or promote."}, "BSD-3-Clause"),
        ({"LICENCE.md": "SPDX-License-Identifier: MIT OR Apache-2.0\n"}, "MIT OR Apache-2.0"),
        ({"COPYING": "GNU GENERAL PUBLIC LICENSE Version 3", "LICENSE": MIT}, "MIT"),
        ({"LICENSE": "Ours alone. " * 200 + MIT}, None),
        ({"README.md": MIT}, None),
    ],
)
def test_licences(files, expected):
    assert license_of(files, lambda name: files[name].encode()) == expected


@pytest.mark.parametrize(
    ("name", "author"),
    [
        ("Given M. Family", Author(family="Family", given="Given M.")),
        ("Family, Given", Author(family="Family", given="Given")),
        ("Given van der Family", Author(family="van der Family", given="Given")),
        ("Given Family Jr.", Author(family="Family Jr.", given="Given")),
        ("Example Lab", Author(literal="Example Lab")),
        ("handle", Author(literal="handle")),
    ],
)
def test_names(name, author):
    assert author_named(name) == author


def test_a_papers_citation_tags():
    tags = {
        "citation_title": "A Paper",
        "citation_author": "Family, Given",
        "citation_date": "2026/1/2",
        "citation_journal_title": "Example Letters",
        "citation_pdf_url": "/paper.pdf",
    }
    head = "".join(f'<meta name="{name}" content="{value}">' for name, value in tags.items())
    work, _, pdf = page_facts(page(2, head).encode(), URL)
    assert (work.title, work.issued, work.type) == ("A Paper", "2026-01-02", "article-journal")
    assert (work.authors[0].family, pdf) == ("Family", "https://blog.example/paper.pdf")


def test_a_blogs_linked_data():
    head = """<title>Post | Blog</title><script type="application/ld+json">{"@graph": [{
        "headline": "Post", "author": [{"name": "Example Lab"}], "datePublished": "2026-01-02",
        "dateModified": "2026-02-01T01:00:00+01:00"}]}</script>"""
    work, modified, _ = page_facts(page(2, head).encode(), URL)
    assert (work.title, work.authors) == ("Post", (Author(literal="Example Lab"),))
    assert (work.issued, modified) == ("2026-01-02", "2026-02-01T00:00:00Z")


def test_a_page_has_one_name():
    spellings = [
        "http://www.Blog.example/post/",
        f"{URL}/index.html?utm_source=feed#top",
        "https://me:secret@blog.example/post?token=secret",
    ]
    assert {page_document(url) for url in spellings} == {"blog.example/post"}
    assert page_document(f"{URL}?p=2") == "blog.example/post?p=2"
