"""Recipes from a file or from the index, as cases."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.rerun.case import Case, Claimed
from kernelindex.rerun.claimed import protocol_of
from kernelindex.rerun.pair import local_files, pair_case, read_source
from kernelindex.store import Store

# A file that a recipe imports is stored beside it, as "recipe.py::kernel.py".
_BESIDE = "::"


@dataclass(frozen=True)
class Recipe:
    name: str
    text: str
    origin: str  # where it came from, as the user is told before consenting
    helpers: dict[str, str] = field(default_factory=dict)
    is_local_file: bool = False  # a stored recipe may have started as someone else's

    def case(self, claimed: Claimed, claim: Claim | None = None) -> Case:
        if self.name.endswith(".toml"):
            from kernelindex.rerun.adapters.commands import load_recipe

            case = load_recipe(self.text, self.name, claimed, claim)
        else:
            protocol = protocol_of(claim) if claim else None
            case = pair_case(self.text, self.name, claimed, self.helpers, protocol)
        fetches = case.packages or (case.command and case.command.repository)
        trusted = self.is_local_file and not fetches
        return replace(case, origins=(self.origin, *case.origins), trusted=trusted)

    def store_with(self, store: Store, claim_id: str) -> None:
        with store.writing():
            for name, text in self.helpers.items():
                store.add_recipe(claim_id, f"{self.name}{_BESIDE}{name}", text)
            store.add_recipe(claim_id, self.name, self.text)


def read_recipe(path: Path) -> Recipe:
    if path.suffix not in (".py", ".toml"):
        raise InputError(f"{path}: a recipe is a .py file (a pair) or a .toml file (a command).")
    text = read_source(path)
    helpers = local_files(text, path) if path.suffix == ".py" else {}
    origin = f"{path.name}, a local file in {path.resolve().parent}"
    return Recipe(path.name, text, origin, helpers, is_local_file=True)


def stored_recipe(store: Store, claim_id: str, name: str | None = None) -> Recipe | None:
    """The claim's newest recipe. An imported one is given only to a caller who names it."""
    stored = store.recipes(claim_id)
    for recipe in stored:
        if _BESIDE not in recipe.name and (recipe.name == name if name else not recipe.imported):
            prefix = f"{recipe.name}{_BESIDE}"
            helpers = {
                other.name.removeprefix(prefix): other.text
                for other in reversed(stored)
                if other.name.startswith(prefix)
                and (other.imported, other.runner) == (recipe.imported, recipe.runner)
            }
            whose = (
                f"imported from {recipe.runner or 'another index'}" if recipe.imported else "stored"
            )
            origin = f"{recipe.name}, a recipe {whose} with the claim on {recipe.added_at[:10]}"
            return Recipe(recipe.name, recipe.text, origin, helpers)
    return None
