"""Write down how an inferred table was read: in words, and as a mapping that can be corrected."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import tomli_w

from kernelindex.model.dtypes import parse_dtype
from kernelindex.model.gpus import Hardware, parse_gpu
from kernelindex.model.operations import operation_of
from kernelindex.readers.lexicon.headers import SPEED_METRICS, measure_of, pass_of
from kernelindex.readers.lexicon.numbers import Cell
from kernelindex.readers.tables.inference import InferredTable
from kernelindex.readers.tables.points import Output
from kernelindex.readers.tables.series import typed, with_switches

Fields = dict[str, Any]
# A field of a mapping, such as "unit" or "context.pass", with its value.
Facts = dict[str, Any]

_UNIT_TO_FILL_IN = "FILL IN"
_LISTED_NAMES = 12


def _gpu_name(hardware: Any) -> str | None:
    return (
        hardware
        and " ".join(filter(None, (hardware.gpu or hardware.arch, hardware.gpu_variant)))
        or None
    )


# How a mapping reads a cell that it is given for each field.
_READINGS: dict[str, Callable[[str], object]] = {
    "gpu": lambda cell: _gpu_name(parse_gpu(cell) or Hardware()),
    "dtype": parse_dtype,
    "operation": operation_of,
    "context.sparse": lambda cell: with_switches({"sparse": cell})["sparse"],
    "context.causal": lambda cell: with_switches({"causal": cell})["causal"],
}
_ROLES = {
    "subject": "what was measured",
    "gpu": "GPU",
    "gpu_count": "number of GPUs",
    "unit": "unit of each row's figures",
    "date": "date of the run",
    "commit": "commit of the measured code",
}


class Draft:
    """Generalises the outputs of a table that has been read into a mapping's fields."""

    def __init__(self, table: InferredTable, *, is_unit_known: bool = True) -> None:
        self._table, self._is_unit_known = table, is_unit_known
        self._names = table.grid.header[table.layout.columns]
        self._roles: dict[int, str] = {}
        self._cases: list[Fields] = []
        by_column: dict[int, list[tuple[list[Cell], Facts]]] = defaultdict(list)
        for output, cells in table.examples.items():
            if not output.entry:
                by_column[output.column - table.layout.columns.start].append(
                    (cells, self._facts(output))
                )
        self._figures = {at: self._generalised(at, by_column[at]) for at in sorted(by_column)}

    def _facts(self, output: Output) -> Facts:
        table, ratio = self._table, self._table.pairing.ratios.get(output)
        series = ratio.point.figure.series if ratio else output.series
        facts = {
            name: getattr(series, name) for name in ("subject", "unit", "statistic", "baseline")
        }
        facts |= {
            name: getattr(series, name) for name in ("operation", "workload", "dtype", "gpu_count")
        }
        facts |= {"gpu": _gpu_name(series) or table.around.scope.hints.gpu}
        facts |= {f"context.{k}": v for k, v in series.context.items() if not isinstance(v, dict)}
        if output.inferred:
            facts |= {f"shape.{axis}": size for axis, size in output.inferred.shape.items()}
        if output.spread is not None:
            facts["spread"] = self._names[output.spread]
        if ratio and ratio.sides and ratio.sides[0].row == ratio.sides[1].row:
            facts["timings"] = tuple(table.grid.header[side.output.column] for side in ratio.sides)
        if not output.is_ratio:
            facts["is_baseline"] = (
                bool(output.priority) or output.name == table.pairing.stated_baseline or None
            )
        return facts

    def _generalised(self, column: int, examples: list[tuple[list[Cell], Facts]]) -> Facts:
        """A column's entry in the mapping. What varies by row becomes a template or cases."""
        entry: Facts = {}
        for name in dict.fromkeys(name for _, facts in examples for name in facts):
            values = [(cells, facts.get(name)) for cells, facts in examples]
            if template := self._template(name, values):
                entry[name] = template
            elif len({value for _, value in values}) == 1:
                entry[name] = _literal(values[0][1])
            elif name == "timings":
                entry[name] = next(value for _, value in values if value)
            else:
                self._add_cases(column, name, values)
        if baselines := self._table.pairing.baselines.get(
            column + self._table.layout.columns.start
        ):
            entry["baseline"] = tuple(map(_literal, baselines))
        if self._table.context.is_transposed or "{" in entry.get("unit", "{"):
            entry["when"] = self._when([cells for cells, _ in examples], self._table.columns.labels)
        if not self._is_unit_known and entry.get("unit") != "x":
            entry["unit"] = _UNIT_TO_FILL_IN
        return {name: value for name, value in entry.items() if value is not None}

    def _template(self, name: str, values: list[tuple[list[Cell], Any]]) -> str | None:
        """A placeholder for the column whose cells give these values."""
        read = _READINGS.get(name, typed if "." in name or name == "gpu_count" else str)
        for at in self._table.columns.labels if any(value for _, value in values) else ():
            texts = [self._table.grid.text(cells[at]) for cells, _ in values]
            endings = {
                value.removeprefix(text)
                if name == "subject" and value
                else value == (read(text) or None) or value is read(text)
                for text, (_, value) in zip(texts, values, strict=True)
            }
            ending = endings.pop()
            if not endings and (
                ending is True or (isinstance(ending, str) and ending[:1] in ("", " "))
            ):
                self._roles.setdefault(at, _ROLES.get(name) or name.removeprefix("context."))
                return f"{{{self._names[at]}}}{'' if ending is True else _literal(ending)}"
        return None

    def _add_cases(self, column: int, name: str, values: list[tuple[list[Cell], Any]]) -> None:
        labels = self._table.columns.labels
        deciding = (
            [at]
            for at in labels
            if len({(cells[at], value) for cells, value in values})
            == len({cells[at] for cells, _ in values})
        )
        columns = next(deciding, labels)
        rows: dict[Any, list[list[Cell]]] = defaultdict(list)
        for cells, value in values:
            rows[value, None if columns[1:] == [] else tuple(cells)].append(cells)
        for (value, _), alike in rows.items():
            if value is not None and columns:
                case = {"when": self._when(alike, columns), name: _literal(value)}
                same = next(
                    (c for c in self._cases if {**c, "columns": 0} == {**case, "columns": 0}), None
                )
                if same is None:
                    self._cases.append(same := {**case, "columns": []})
                same["columns"].append(self._names[column])

    def _when(self, rows: list[list[Cell]], columns: list[int]) -> Fields:
        text = self._table.grid.text
        return {
            self._names[at]: list(dict.fromkeys(text(row[at]) for row in rows)) for at in columns
        }

    def _shape(self) -> Iterator[tuple[str, Any]]:
        """The sizes, with a pattern for each column that holds several in a cell."""
        table = self._table
        operation = next(iter(table.examples)).series.operation
        for at in table.columns.sizes:
            name = self._names[at]
            shapes = (table.sizes(at, cells[at], operation) for cells in table.examples.values())
            axes = list(max(shapes, key=len))
            if len(axes) == 1 or "=" in name:
                yield from ((f"shape.{axis}", name) for axis in axes)
                continue
            groups = {axis: re.sub(r"\W", "_", f"{axis}_size") for axis in axes}
            yield (
                f"split.{name}",
                r"\D+".join(rf"(?P<{group}>\d+[kK]?)" for group in groups.values()),
            )
            yield from ((f"shape.{axis}", group) for axis, group in groups.items())

    def _of_the_table(self) -> Facts:
        table, names, run = self._table, self._names, self._table.run
        facts: Facts = dict(self._shape())
        for name, at in (("date", run.date), ("commit", run.commit)):
            facts |= {} if at is None else {name: f"{{{names[at]}}}"}
        facts |= {f"versions.{name}": f"{{{names[at]}}}" for at, name in run.versions.items()}
        return facts | {
            f"details.{table.detail_name(at)}": names[at] for at in table.columns.details
        }

    def as_toml(self, first: Fields) -> str:
        """`first` holds the fields that say how to open the table."""
        figures = {at: dict(entry) for at, entry in self._figures.items()}
        shared = self._of_the_table()
        for name, value in list(next(iter(figures.values())).items()):
            is_own = name in ("unit", "when", "timings")
            if not is_own and all(entry.get(name) == value for entry in figures.values()):
                shared[name] = value
                for entry in figures.values():
                    del entry[name]
        cases = []
        for case in self._cases:
            only = {} if len(case["columns"]) == len(figures) else {"column": case["columns"]}
            cases.append(
                _nested({k: v for k, v in case.items() if k != "columns"})
                | {"when": case["when"] | only}
            )
        lists = {
            "figures": [_nested({"column": self._names[at], **e}) for at, e in figures.items()],
            "cases": cases,
            "skip": [
                {"when": {self._names[at]: list(values)}, "reason": "failed or skipped rows"}
                for at, values in self._table.failures.items()
            ],
        }
        fields = first | _nested(self._with_details(shared)) | {k: v for k, v in lists.items() if v}
        comments = [f"How {self._table.grid.name} is read. Edit this and pass it with --mapping."]
        printable = (
            re.sub(r"[\x00-\x1f\x7f]", " ", line) for line in comments + self.explanation()
        )
        return "".join(f"# {line}\n" for line in printable) + "\n" + tomli_w.dumps(fields)

    def _with_details(self, facts: Facts) -> Facts:
        """A mapping compares only figures of equal context, so a mere label becomes a detail."""
        table = self._table
        for at in table.columns.labels:
            name = table.detail_name(at)
            if table.layout.names[at] not in table.columns.conditions and facts.pop(
                f"context.{name}", None
            ):
                facts[f"details.{name}"] = self._names[at]
        return facts

    def explanation(self) -> list[str]:
        """How each column is read, a line for each way of reading, then what else was assumed."""
        groups: dict[str, list[str]] = defaultdict(list)
        for at, name in enumerate(self._names):
            groups[self._role(at)].append(name)
        return [f"{_listed(names)}: {role}" for role, names in groups.items()] + list(
            self._remarks()
        )

    def _role(self, at: int) -> str:
        table, run = self._table, self._table.run
        if entry := self._figures.get(at):
            return self._figures_role(at, entry)
        measure = measure_of(self._names[at])
        lacks_unit = at in table.without_unit or (
            measure.kind in SPEED_METRICS and not measure.unit
        )
        roles = {
            "whether the run succeeded; failed rows are left out": run.failed,
            _ROLES["date"]: [run.date],
            _ROLES["commit"]: [run.commit],
            "software version": run.versions,
            "shape": table.columns.sizes,
            _ROLES["subject"]: [table.subject],
            self._roles.get(at, "setting"): table.columns.labels,
            "spread": table.columns.deviations,
            "left out, since its unit is not given: name it with --unit": [at] * lacks_unit,
            "kept beside each figure, but not a result": table.columns.details,
        }
        return next((role for role, columns in roles.items() if at in columns), "not used")

    def _figures_role(self, at: int, entry: Facts) -> str:
        outputs = (
            o for o in self._table.examples if o.column == at + self._table.layout.columns.start
        )
        metrics = {output.series.metric for output in outputs}
        subject = entry.get("subject", "each row's subject")
        if metrics == {"speedup"}:
            checked = ", which agrees with their timings" if "timings" in entry else ""
            return (
                f"speedup of {subject} over {entry.get('baseline', 'an unnamed baseline')}{checked}"
            )
        metric = (
            "figures"
            if metrics - {"flops"} and len(metrics) > 1
            else metrics.pop().replace("flops", "compute rate")
        )
        kind = " ".join(filter(None, (entry.get("statistic"), pass_of(self._names[at]), metric)))
        return f"{kind} of {subject}" + (f" in {entry['unit']}" if "unit" in entry else "")

    def _remarks(self) -> Iterator[str]:
        table, scope = self._table, self._table.around.scope
        series = [output.series for output in table.examples]
        for name in ("gpu", "dtype", "operation"):
            if any(one.context.get("inferred_from", {}).get(name) == "path" for one in series):
                said = _gpu_name(scope.hardware) if name == "gpu" else getattr(scope, name)
                yield f"the {name.replace('gpu', 'GPU')} is {said}, from the path (--{name} overrules it)"
        if not scope.hints.gpu and not any(one.gpu for one in series):
            yield "no GPU model is named: give it with --gpu"
        if scope.heading and not table.context.describes_itself and not table.context.states_ratios:
            yield f"the unit is {series[0].unit}, from the file's name (--unit overrules it)"
        if all(output.is_ratio for output in table.examples) and (names := table.unitless_names()):
            yield f"if there are results under {_listed(names)}, give their unit with --unit"
        if baselines := {
            name: None for names in table.pairing.baselines.values() for name in names
        }:
            yield f"speedups are over {_listed(list(baselines))} (--baseline names another)"
        elif len({o.name for o in table.examples}) > 1 and not table.pairing.has_ratios:
            is_evident = any(output.priority for output in table.examples)
            yield (
                "no row shares its shape and settings with a baseline's"
                if is_evident
                else "no baseline is evident: name one with --baseline for speedups"
            )


def _literal(value: Any) -> Any:
    """Text from a table as a template with no placeholders."""
    return value.replace("{", "(").replace("}", ")") if isinstance(value, str) else value


def _nested(facts: Facts) -> Fields:
    fields: Fields = {}
    for name, value in facts.items():
        table, _, key = name.partition(".")
        if key:
            fields.setdefault(table, {})[key] = value
        else:
            fields[name] = value
    return fields


def _listed(names: list[str]) -> str:
    shown = ", ".join(names[:_LISTED_NAMES])
    return f"{shown} and {len(names) - _LISTED_NAMES:,} more" if names[_LISTED_NAMES:] else shown
