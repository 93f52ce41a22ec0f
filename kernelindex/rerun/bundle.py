"""Write a case as a folder that runs anywhere, and take its result back."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kernelindex.model.errors import InputError
from kernelindex.model.limits import MAX_FILE_BYTES
from kernelindex.rerun.bundle_contents import bundled_case, write_contents
from kernelindex.rerun.case import Case
from kernelindex.rerun.claimed import claimed_from
from kernelindex.rerun.harness.bench import Progress
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.harness.portable import RESULT_FORMAT
from kernelindex.rerun.harness.records import Measurement, RunError
from kernelindex.rerun.result import Rerun
from kernelindex.rerun.verdict import judge
from kernelindex.store import Store
from kernelindex.store.reruns import StoredRerun, insert_rerun


class _ResultFile(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    format: Literal["kernelindex-rerun-result/1"]
    uid: str = Field(pattern=r"^[0-9a-f]{16}$")
    finished_at: str = Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")
    case: Case
    measurement: Measurement


def write_bundle(
    store: Store, case: Case, folder: Path, options: Options, progress: Progress
) -> None:
    """None of the case's code is run. The folder appears whole, or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already holds something. Name a new or an empty folder.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "bundle"
            write_contents(draft, case, options, progress)
            # What the bundle leaves out of the case is kept here, for its result.
            left_out = {"origins": case.origins, "case_sha256": case.sha256}
            store.set_meta(_bundle_key(bundled_case(case)), json.dumps(left_out))
            folder.mkdir(exist_ok=True)
            for path in draft.iterdir():
                shutil.move(path, folder)
    except RunError as error:
        raise InputError(f"{folder}: {error}") from error
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error}). Choose another.") from error


def _bundle_key(case: Case) -> str:
    return f"bundle:{case.sha256}"


def _result_path(path: Path) -> Path:
    return path / "result.json" if path.is_dir() else path


def is_bundle_result(path: Path) -> bool:
    """Whether this is a bundle's result file, or a bundle's folder that holds one."""
    try:
        with _result_path(path).open("rb") as file:
            return RESULT_FORMAT.partition("/")[0].encode() in file.read(200)
    except OSError:
        return False


def import_result(store: Store, path: Path, runner: str | None = None) -> tuple[Rerun, bool]:
    """Judge and store a result, and say whether it is new. Nothing in it is run.

    It counts as this index's own only if this index wrote the bundle, and the code is unchanged.
    """
    path = _result_path(path)
    result = _read_result(path)
    case, claim_id = result.case, None
    left_out = store.meta(_bundle_key(case))  # None unless this index wrote the bundle
    if case.claimed.claim_id:
        # The figure and the part are the index's, whatever the file says of them.
        ours = claimed_from(store.claim(case.claimed.claim_id))
        if ours.metric != case.claimed.metric:
            raise InputError(
                f"{path}: measures {case.claimed.metric}, unlike claim {ours.claim_id}."
            )
        claim_id = ours.claim_id  # which an older id leads to
        if not left_out:
            case = replace(case, claimed=ours)
    try:
        rerun = judge(case, result.measurement)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its measurement is damaged. Run the bundle again.") from error
    known = {"claim_id": claim_id, "uid": result.uid, "finished_at": result.finished_at}
    # A bundle of the first release left nothing out, and is marked with a 1.
    restored = json.loads(left_out) if isinstance(left_out, str) else {}
    rerun = rerun.model_copy(update=known | restored)
    record = rerun.model_dump(mode="json")
    if left_out:
        return rerun, store.add_rerun(rerun.claim_id, rerun.verdict, record, rerun.uid)
    foreign = StoredRerun(
        uid=rerun.uid,
        claim_id=rerun.claim_id,
        verdict=rerun.verdict,
        finished_at=rerun.finished_at,
        imported=True,
        index_id=_bundle_key(result.case),
        runner=runner,
        result=record,
    )
    with store.writing() as connection:
        return rerun, insert_rerun(connection, foreign)


def _read_result(path: Path) -> _ResultFile:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: is too large to be a bundle's result.")
        return _ResultFile.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        place = "/".join(map(str, problem["loc"])) or "the file"
        raise InputError(
            f"{path}: {place}: {problem['msg']}. Copy the result again, or run the bundle again."
        ) from error
