"""Random work on a study, held to a dictionary that replays the imports that are in force."""

import random

import pytest
from helpers import add_chains, chain, exported, reword, use_codebook, write_csv

from workbench import WorkbenchError
from workbench.study.folder import StudyFolder

PEOPLE = ("ann", "bob")
BEHAVIOURS = ("cites", "hedges")


class Model:
    def __init__(self):
        self.entries = [{"withdraws": [], "answers": {}}]  # The chains.
        self.definition = 0

    def current(self):
        out = set()
        for number in reversed(range(len(self.entries))):
            if number not in out:
                out.update(self.entries[number]["withdraws"])
        return [(n, each) for n, each in enumerate(self.entries) if n not in out]

    def ratings(self):
        """By chain, annotator, behaviour and definition, the last answer and its round."""
        return {
            key: answer for _, each in self.current() for key, answer in each["answers"].items()
        }

    def read(self, name, rows, who, flag):
        """None where the import has to be refused."""
        readings = [(n, each) for n, each in self.current() if "rows" in each]
        here = [(n, each) for n, each in readings if each["name"] == name]
        equal = [(n, each) for n, each in here if each["rows"] == rows]
        batch = max((each["batch"] for _, each in equal or here), default=0)
        replaced = [(n, each) for n, each in here if each["batch"] == batch]
        if flag == "add":
            replaced, batch = equal, 1 + max((each["batch"] for _, each in here), default=0)
        kept = {
            (chain_id, behaviour, answer[1]): definition
            for _, each in replaced
            for (chain_id, _, behaviour, definition), answer in each["answers"].items()
        }
        answers = {}
        for row in rows:
            for behaviour in (name for name in BEHAVIOURS if row[name]):
                cell = row["chain_id"], behaviour, row["round"] or None
                today = self.definition if behaviour == "cites" else 0
                definition = kept.get(cell, today) if equal or flag == "replace" else today
                answers[row["chain_id"], who, behaviour, definition] = row[behaviour], cell[2]
        held = {(*key, answer[1]) for key, answer in answers.items()}
        earlier = {(*key, a[1]) for _, each in replaced for key, a in each["answers"].items()}
        if not (equal or flag or earlier <= held):
            return None
        withdraws = [m for n, each in replaced for m in (n, *each["withdraws"])]
        return {
            "name": name,
            "rows": rows,
            "batch": batch,
            "answers": answers,
            "withdraws": withdraws,
        }


def written(draw, serial):
    number = draw.choice(["", "", 1, 2])
    return [
        {
            "chain_id": f"c{n}",
            "cites": draw.choice(["yes", "no"]),
            "hedges": draw.choice(["yes", "no", ""]),
            "round": number,
            "seconds": serial,
        }
        for n in draw.sample(range(3), draw.randint(1, 3))
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_current_ratings_are_those_of_the_model(study, tmp_path, seed):
    draw = random.Random(seed)
    use_codebook(study, *BEHAVIOURS)
    add_chains(study, map(chain, range(3)))
    model = Model()
    files = {}
    versions = {StudyFolder(study.path).codebook.versions["cites"]: 0}
    for serial in range(30):
        action = draw.choice(["write", "write", "again", "again", "redefine", "undo", "undo"])
        undoable = [number for number, _ in model.current()[1:]]
        if action == "redefine":
            reword(
                study,
                f"Shows cites.{'!' * model.definition}",
                f"Shows cites.{'!' * (model.definition + 1)}",
            )
            model.definition += 1
        elif action == "undo" and undoable:
            study.undo((number := draw.choice(undoable)) + 1)
            model.entries.append({"withdraws": [number], "answers": {}})
        else:
            name = (
                draw.choice(list(files))
                if files and action == "again"
                else f"{draw.randrange(3)}.csv"
            )
            if action != "again" or name not in files:
                files[name] = written(draw, serial)
            who = draw.choice(PEOPLE)
            flag = draw.choice(["", "", "replace", "add"])
            entry = model.read(name, files[name], who, flag)
            before = model.ratings()
            path = write_csv(tmp_path / name, files[name])
            if entry is None:
                with pytest.raises(WorkbenchError, match=r"--replace.*--add"):
                    study.import_ratings(path, annotator=who)
                continue
            study.import_ratings(path, annotator=who, **({flag: True} if flag else {}))
            model.entries.append(entry)
            if len(study.history()["entries"]) < len(model.entries):
                # An import that leaves no entry must be one that changes nothing.
                assert model.ratings() == before
                model.entries.pop()
        versions[StudyFolder(study.path).codebook.versions["cites"]] = model.definition
        found = {
            (
                row["source_id"],
                row["annotator"],
                name,
                versions[row["cites_version"]] if name == "cites" else 0,
            ): (row[name], row["round"])
            for row in exported(study, "ratings")
            for name in BEHAVIOURS
            if row[name]
        }
        expected = model.ratings()

        def of_today(ratings):
            return {
                key: each
                for key, each in ratings.items()
                if key[2] != "cites" or key[3] == model.definition
            }

        assert of_today(found) == of_today(expected), serial
        assert found.items() <= expected.items() and {k[:3] for k in found} == {
            k[:3] for k in expected
        }
