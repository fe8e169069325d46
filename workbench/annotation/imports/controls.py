"""Which of a Label Studio form's controls hold the answers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from workbench.annotation.annotations import PATH_STEP, Annotation
from workbench.annotation.imports.options import TICKS, ImportOptions
from workbench.errors import Notice, WorkbenchError, choices, listing
from workbench.io.files.reading import IGNORE
from workbench.io.files.row import Row

_FIELDS = {"chain_id", "chain", "note", "prompt", "answer", IGNORE}


@dataclass(frozen=True)
class Controls:
    single: dict[str, str]
    """The yes/no control of each behaviour that has one."""
    multiple: list[str]
    """Those whose choices are behaviours."""

    def answers(self, annotation: Annotation, options: ImportOptions) -> dict[str, bool | None]:
        """Where a control is asked for each region, a yes in any is a yes."""
        chosen = annotation.controls
        ticks = [choice for control in self.multiple for choice in chosen.get(control, ())]
        found = ticked(ticks, options, annotation.task.where) if self.multiple else {}
        for name, control in self.single.items():
            cells = (
                {name: options.reading.meant(v.split(PATH_STEP)[-1])}
                for v in chosen.get(control, ())
            )
            given = {Row(each, annotation.task.where).yes_no(name) for each in cells} - {None}
            found[name] = any(given) if given else None
        return found


def ticked(choices: list[str], options: ImportOptions, where: str) -> dict[str, bool | None]:
    """What is not ticked is a no. In a taxonomy's path, a last step may answer: Bias > No."""
    given = defaultdict[str, list[bool | None]](list)
    for choice in choices:
        *above, last = steps = choice.split(PATH_STEP)
        answer = Row({"answer": options.reading.meant(last)}, where)
        is_answer = bool(above) and answer.is_yes_no("answer")
        for name in map(options.name_of, steps):
            given[name].append(answer.yes_no("answer") if is_answer else True)
    # One yes decides, and else a path to "NA" leaves the answer missing.
    return {
        name: True in given[name] or (None if None in given[name] else False)
        for name in options.versions
    }


def named_in(choices: Iterable[str], options: ImportOptions) -> set[str]:
    """Of each path, the behaviours that it passes, or else its end."""
    paths = [list(map(options.name_of, choice.split(PATH_STEP))) for choice in choices]
    return {name for path in paths for name in set(path) & set(options.behaviours) or path[-1:]}


def never_ticked(path: Path, names: list[str]) -> Notice:
    text = (
        "{path}: nobody ticked {names}, so those count as no. If the form did not offer them, run "
        "`workbench undo`, and import with --only for each one that it did."
    )
    return Notice("never_ticked", text, path=path, names=listing(names))


def find_controls(
    path: Path,
    annotations: list[Annotation],
    task_data: set[str],
    options: ImportOptions,
    warnings: list[Notice],
) -> Controls:
    """`task_data` are the columns of a flat export that are filled where nobody has answered."""
    values = defaultdict[str, set[str]](set)
    for annotation in annotations:
        for control in annotation.controls.keys() - task_data:
            values[control].update(named_in(annotation.controls[control], options))
    wanted = options.versions.keys()
    single = {options.name_of(c): c for c in sorted(values) if options.name_of(c) in wanted}
    others = [
        c for c in sorted(values) if options.name_of(c) not in {*_FIELDS, *options.behaviours}
    ]
    found = Controls(single, [c for c in others if values[c] & (wanted - single.keys())])
    if declared := [c for c in others if options.name_of(c) == TICKS]:
        found = Controls(single, declared)
    elif annotations[0].is_flat:
        ticks = [c for c in others if values[c] & wanted]
        found = _apart_from_data(path, annotations, Controls(single, ticks), options, warnings)
    if not found.single and not found.multiple:
        raise WorkbenchError(
            f"{path}: expected controls or choices named {listing(wanted)}; found the "
            f"controls {choices(others)}. Say which is which with --map NAME=BEHAVIOUR."
        )
    chosen_ever = set[str]().union(*(values[control] for control in found.multiple))
    if absent := [name for name in wanted if name not in {*found.single, *chosen_ever}]:
        text = "{path} has no control for {names}. See --map."
        warnings.append(
            never_ticked(path, absent)
            if found.multiple
            else Notice("no_control", text, path=path, names=listing(absent))
        )
    unmapped = chosen_ever - {*wanted, IGNORE} or {c for c in others if values[c] & {"yes", "no"}}
    if unmapped:
        text = "{path}: these were not imported: {names}. See --map."
        warnings.append(Notice("unused_controls", text, path=path, names=choices(sorted(unmapped))))
    return found


def _apart_from_data(
    path: Path,
    annotations: list[Annotation],
    candidates: Controls,
    options: ImportOptions,
    warnings: list[Notice],
) -> Controls:
    """A flat export mixes answers with the task's data. Only answers can differ within a task."""
    single = candidates.single
    ticks = candidates.multiple
    seen = defaultdict[tuple[str | None, str], set[frozenset[str]]](set)
    for each in annotations:
        for column in [*single.values(), *ticks]:
            seen[each.task.name("id"), column].add(frozenset(each.controls.get(column, ())))
    varying = {column for (_, column), answers in seen.items() if len(answers) > 1}
    if varying & set(ticks):
        chosen = {
            v for (_, column), own in seen.items() if column in ticks for each in own for v in each
        }
        names = named_in(chosen, options)
        answers = Controls(
            {name: c for name, c in single.items() if c in varying or name not in names},
            [column for column in ticks if column in varying],
        )
    elif single:
        answers = Controls(single, [])
    elif len(ticks) > 1:
        raise WorkbenchError(
            f"{path}: {listing(ticks)} all hold behaviours' names, and nothing shows which are "
            f"answers and which the task's data. Add --map COLUMN={TICKS} for each that was "
            "ticked, or use the JSON export."
        )
    else:
        answers = candidates
        text = (
            "{path}: {column} is read as the ticks, though no two raters differ in it. If it is "
            "the task's own data, add --map {column}=ignore."
        )
        warnings += [Notice("constant_ticks", text, path=path, column=column) for column in ticks]
    if data := sorted({*single.values(), *ticks} - {*answers.single.values(), *answers.multiple}):
        text = (
            "{path}: no two raters differ in {columns}, so that is taken for the task's own data. "
            "If raters gave it, use the JSON export, or add --map COLUMN={ticks} for each column "
            "of ticks."
        )
        warnings.append(Notice("task_data", text, path=path, columns=listing(data), ticks=TICKS))
    return answers
