"""Write a table in a few characters, and get its claims."""

from tests.support import claims_in


def read(table, before="", **options):
    """Rows are separated by ";" and cells by "|"."""
    header, *rows = (f"| {row.strip()} |" for row in table.split(";"))
    rule = "|---" * (header.count("|") - 1) + "|"
    return claims_in("\n".join([before, "", header, rule, *rows]), "README.md", **options)


def stated(table, before="", **options):
    return [c for c in read(table, before, **options) if c.provenance.method == "table"]


def derived(table, before=""):
    claims = [claim for claim in read(table, before) if claim.provenance.method == "derived"]
    return [(claim.subject, claim.figure, claim.baseline) for claim in claims]
