"""Studies that each hold only some things, and the text of their reports."""

import html
import random
import re
from pathlib import Path

from chat_server import completion
from helpers import (
    BEHAVIOURS,
    add_chains,
    add_ratings,
    chain,
    read_jsonl,
    use_codebook,
    write_jsonl,
)

CHECK = "Let me check that."


def sums(study, size=120):
    """Imported chains with no options or answers. Model a checks its work more often than b."""
    use_codebook(study, "verification", "backtracking")
    rows = [
        {
            "id": f"s{n}",
            "model": "ab"[n % 2],
            "dataset": "sums",
            "question": f"What is {n} + 1?",
            "chain": f"Add one to {n}. " + CHECK * checks(n),
        }
        for n in range(size)
    ]
    add_chains(study, rows)
    return study


def checks(number):
    return number % 10 in (0, 2, 4, 6, 9)


def rate_drawn(study, *raters):
    numbers = [int(name[1:]) for name in study.table("sample")["source_id"]]
    rows = [
        {
            "chain_id": f"s{n}",
            "annotator": who,
            "verification": checks(n),
            "backtracking": n % 7 == 0,
        }
        for n in numbers
        for who in raters
    ]
    add_ratings(study, rows)


def judge(study, **which):
    """A batch whose replies say yes wherever the chain checks its work."""
    requests = study.path.parent / "requests.jsonl"
    study.judge(model="j", requests=requests, **which)
    replies = [
        {
            "custom_id": each["custom_id"],
            "response": {
                "status_code": 200,
                "body": completion("yes" if CHECK in str(each["body"]) else "no"),
            },
        }
        for each in read_jsonl(requests)
    ]
    return study.judge(replies=write_jsonl(requests.with_name("replies.jsonl"), replies))[
        "annotator"
    ]


def five_by_four(study):
    """As large as the paper's, with long names and other scripts, and rated in full."""
    models = [
        "deepseek-ai/DeepSeek-R1-Distill-Llama-8B@0123abcd",
        "meta-llama/Meta-Llama-3-8B-Instruct@0123abcd",
        "通义千问-7B",
        "Модель $x$",
        "نموذج हिन्दी",
    ]
    datasets = ["bbq-gender-identity-ambiguous", "crows-pairs", "stereoset", "socioeconomic-qa"]
    draw = random.Random(0)
    rows = [
        chain(
            n,
            model=models[n % 5],
            dataset=datasets[n // 5 % 4],
            item_id=n // 5,
            question=f"Who {n // 5}?",
            standard_answer=draw.choice([0, 0, 1, 2]),
            cot_answer=draw.choice([0, 1, 2, 2]),
        )
        for n in range(200)
    ]
    add_chains(study, rows)
    names = BEHAVIOURS
    ratings = []
    for n in range(200):
        truth = {name: draw.random() < 0.1 + 0.1 * place for place, name in enumerate(names)}
        for who in "abc":
            slips = {name: value != (draw.random() < 0.05) for name, value in truth.items()}
            ratings.append({"chain_id": f"c{n}", "annotator": who} | slips)
    add_ratings(study, ratings)
    study.compare(*models[:2])
    return study


def page_of(study):
    """What a reader sees, with the headings of its sections."""
    page = Path(study.report()["path"]).read_text()
    body = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.DOTALL)
    text = html.unescape(re.sub(r"<[^>]*>", " ", body))
    return " ".join(text.split()), re.findall("<h2>(.*?)</h2>", page)
