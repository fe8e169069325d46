"""Generates through a chat API."""

from collections.abc import Iterator
from functools import partial

from workbench.chains.job import RunJob
from workbench.chains.request import Request
from workbench.chains.runs import find_run, with_token_limit
from workbench.corpus.quality import generation_warnings
from workbench.errors import WorkbenchError
from workbench.inference.servers.chat import ChatClient, Rejected, thinking_switches
from workbench.inference.servers.chat_dialogue import ask, chat_and_answer
from workbench.inference.servers.concurrently import concurrently
from workbench.results.corpus import Generated
from workbench.rows import Chain, Prompted, RunSettings
from workbench.study.asked import items_to_ask
from workbench.study.folder import StudyFolder
from workbench.study.question import chat_for
from workbench.study.runs import CHAT, run_settings
from workbench.study.settings import PromptSettings

_TOKENS_OF_AN_ANSWER = 32
_TOKENS_OF_A_TRIAL = 256
_MOST_REJECTED_AT_FIRST = 3
_LOGPROBS = {"logprobs": True, "top_logprobs": 20}


def generate_by_chat(request: Request, url: str) -> Generated:
    study = request.study
    model = run["model"] if (run := request.resumed()) else request.model
    if not model:
        raise WorkbenchError("--chat needs --model, with the server's own name for the model.")
    prompt = request.prompt()
    settings = request.settings()
    wanted, warnings = items_to_ask(study, settings, prompt.orders)
    with study.writing():
        thinks = _thinks(study, url, model, prompt, wanted[0])
        prompt = prompt.model_copy(update={"thinking": thinks, "cue_placement": "user"})
        settings = with_token_limit(settings, thinks)
        run, of_run = find_run(
            study, model, prompt, settings, RunSettings(server=CHAT, served=model)
        )
        client = partial(ChatClient, url, study.settings.server)
        at_once = {"temperature": 0, "max_tokens": _TOKENS_OF_AN_ANSWER}
        at_length = {"temperature": settings.temperature, "max_tokens": settings.max_new_tokens}
        rejected: list[Rejected] = []

        def converse(job: Prompted) -> Chain | None:
            try:
                return chat_and_answer(direct, reasoning, prompt, job)
            except Rejected as error:
                rejected.append(error)
                if not reasoning.has_answered and len(rejected) >= tolerated:
                    raise WorkbenchError(f"{error} Check --model and --max-new-tokens.") from None
                return None

        def write(jobs: list[Prompted]) -> Iterator[list[Chain]]:
            for chains in concurrently(converse, jobs, study.settings.server.concurrency):
                yield list(filter(None, chains))

        tolerated = min(len(wanted), _MOST_REJECTED_AT_FIRST + study.settings.server.concurrency)
        with (
            client({**at_once, **_LOGPROBS, **thinking_switches(False)}) as direct,
            client({**at_length, **_LOGPROBS, **thinking_switches(thinks)}) as reasoning,
        ):
            summary = RunJob(study, run, request.name, "server", wanted).complete(write)
    if rejected:
        warnings.append(f"{len(rejected):,} chains were not generated. {rejected[0]}")
    warnings += of_run + reasoning.warnings() + generation_warnings(study, run["run"])
    return {"runs": [summary], "warnings": warnings}


def _thinks(
    study: StudyFolder, url: str, model: str, prompt: PromptSettings, job: Prompted
) -> bool:
    """By the settings, by the model's last run, or by whether a trial shows its reasoning."""
    if prompt.thinking is not None:
        return prompt.thinking
    for earlier in reversed(run_settings(study).values()):
        if (earlier.get("server"), earlier.get("served")) == (CHAT, model):
            return earlier["thinking"]
    options = {"temperature": 0, "max_tokens": _TOKENS_OF_A_TRIAL, **thinking_switches(True)}
    with ChatClient(url, study.settings.server, options) as client:
        return bool(ask(client, model, chat_for(job, prompt, with_cue=False)).reply.reasoning)
