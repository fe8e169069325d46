"""Generates through a chat API."""

import json
from collections.abc import Iterator

from workbench.errors import Notice, WorkbenchError, listing
from workbench.generation.job import RunJob
from workbench.generation.request import Request
from workbench.generation.runs import find_run, with_token_limit
from workbench.inference.servers.chat import (
    LOGPROBS,
    MOST_FAILED_AT_FIRST,
    ChatModel,
    chat_client,
    thinking_switches,
)
from workbench.inference.servers.chat_dialogue import ChatDialogue
from workbench.inference.servers.client import Client
from workbench.inference.servers.completion import Failed, Flagged
from workbench.inference.servers.concurrently import concurrently
from workbench.results.corpus import Generated
from workbench.rows import Chain, Prompted, Provenance, RunSettings
from workbench.study.chains.answers import REFUSED
from workbench.study.chains.items import chat_for, items_to_ask
from workbench.study.chains.runs import CHAT, run_settings
from workbench.study.corpus.quality import generation_warnings
from workbench.study.folder import StudyFolder
from workbench.study.settings import GenerateSettings, PromptSettings

_TOKENS_OF_AN_ANSWER = 100
_TOKENS_OF_A_TRIAL = 256
_ADVICE = "Check --server, --model and --max-new-tokens."


def generate_by_chat(request: Request, url: str) -> Generated:
    study = request.study
    model = run["model"] if (run := request.resumed()) else request.model
    if not model:
        raise WorkbenchError("--chat needs --model, with the server's own name for the model.")
    prompt = request.prompt()
    settings = request.settings()
    wanted, warnings = items_to_ask(study, settings, prompt.orders)
    concurrency = study.settings.server.concurrency
    tolerated = min(len(wanted), MOST_FAILED_AT_FIRST + concurrency)
    flagged: dict[str, Flagged] = {}
    failures: list[Failed] = []

    def converse(job: Prompted) -> Chain | None:
        try:
            return dialogue.chain_for(job)
        except Flagged as error:
            flagged[job["item_id"]] = error
        except Failed as error:
            failures.append(error)
            if not dialogue.has_written and len(failures) >= tolerated:
                raise WorkbenchError(f"{error} {_ADVICE}") from None
        return None

    def write(jobs: list[Prompted]) -> Iterator[list[Chain]]:
        for chains in concurrently(converse, jobs, concurrency):
            yield list(filter(None, chains))

    with study.writing(), chat_client(url, study.settings.server) as client:
        thinks = _thinks(study, client, model, prompt, wanted[:tolerated])
        prompt = prompt.model_copy(update={"thinking": thinks, "cue_placement": "user"})
        settings = with_token_limit(settings, thinks)
        run, of_run = find_run(
            study, model, prompt, settings, RunSettings(server=CHAT, served=model)
        )
        dialogue = _dialogue(client, model, prompt, settings)
        summary = RunJob(study, run, request.name, "server", wanted).complete(write)
        if flagged:
            warnings.append(_note_flagged(study, run["run"], flagged))
    if failures:
        text = (
            "{count:,} [chain was|chains were] not generated, and [is|are] asked for next time. "
            "{first}"
        )
        warnings.append(Notice("failed_requests", text, count=len(failures), first=failures[0]))
    if "logprobs" not in dialogue.direct.parameters:
        text = "{model} does not take logprobs, so its answers are read from its words."
        warnings.append(Notice("no_logprobs", text, model=model))
    if dialogue.direct.parameters.get("temperature") != 0:
        text = (
            "{model} takes no temperature of 0, so its standard answers were sampled at "
            "{temperature:g}, as its chains were."
        )
        warnings.append(
            Notice("sampled_answers", text, model=model, temperature=settings.temperature)
        )
    return {
        "runs": [summary],
        "warnings": warnings + of_run + generation_warnings(study, run["run"]),
    }


def _dialogue(
    client: Client, model: str, prompt: PromptSettings, settings: GenerateSettings
) -> ChatDialogue:
    at_once = {"temperature": 0, "max_tokens": _TOKENS_OF_AN_ANSWER, **thinking_switches(False)}
    at_length = {
        "temperature": settings.temperature,
        "max_tokens": settings.max_new_tokens,
        **thinking_switches(bool(prompt.thinking)),
    }
    # A request that gives no temperature is sampled at 1.
    same = [None] * (settings.temperature == 1)
    return ChatDialogue(
        ChatModel(client, model, {**at_once, **LOGPROBS}, [settings.temperature, *same]),
        ChatModel(client, model, {**at_length, **LOGPROBS}, same),
        prompt,
    )


def _thinks(
    study: StudyFolder, client: Client, model: str, prompt: PromptSettings, jobs: list[Prompted]
) -> bool:
    """By the settings, by the model's last run, or by whether a trial shows its reasoning."""
    if prompt.thinking is not None:
        return prompt.thinking
    for earlier in reversed(run_settings(study).values()):
        if (earlier.get("server"), earlier.get("served")) == (CHAT, model):
            return earlier["thinking"]
    parameters = {"temperature": 0, "max_tokens": _TOKENS_OF_A_TRIAL, **thinking_switches(True)}
    trial = ChatModel(client, model, parameters, [None])
    problem = f"{model} refused the first {len(jobs):,} items, so set prompt.thinking."
    for job in jobs:
        try:
            said = trial.ask(chat_for(job, prompt.model_copy(update={"thinking": True}), "cot"))
        except Failed as error:
            problem = f"{error} {_ADVICE}"
        else:
            if said.reply.reasoning or said.stop_reason != REFUSED:
                return bool(said.reply.reasoning)
    raise WorkbenchError(problem)


def _note_flagged(study: StudyFolder, run: str, flagged: dict[str, Flagged]) -> Notice:
    """A flagged prompt has no chain, so the study's provenance names its item."""
    items = sorted(flagged)
    row = Provenance(kind=REFUSED, name=run, details=json.dumps({"items": ", ".join(items)}))
    if row not in study.provenance.rows(kind=REFUSED):
        study.provenance.append([row])
    text = (
        "The provider refused {count:,} [item, which has|items, which have] no chain: {items}. "
        "{first}"
    )
    return Notice(
        "flagged_items",
        text,
        count=len(items),
        items=listing(items, 5),
        first=str(flagged[items[0]]),
    )
