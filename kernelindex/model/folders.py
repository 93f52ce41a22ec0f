"""The name of a folder on this machine is private, so nothing that is shared may carry it."""

import re

from kernelindex.model.claim import Claim
from kernelindex.model.origin import is_web_link


def last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def local_folder(repository: str | None) -> str | None:
    """The name of the folder that a repository was read from, if it has no other address."""
    if repository is None or is_web_link(repository):
        return None
    return last_part(repository).removesuffix(".git")


def without_folder(claim: Claim) -> Claim:
    """Remove a subject that release 0.1 took from the name of a repository's folder."""
    folder = local_folder(claim.provenance.repository)
    if folder is None or claim.context.get("inferred_from", {}).get("subject") != "document":
        return claim
    corrections = [
        edit.model_copy(update={"original": None}) if edit.original == folder else edit
        for edit in claim.corrections
    ]
    subject = None if claim.subject == folder else claim.subject
    return claim.model_copy(update={"subject": subject, "corrections": corrections})
