"""`generate --server`, against a real llama.cpp server and a stand-in for vLLM."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler

import pytest
import torch
from chat_server import chat_server
from faulty_proxy import faulty_proxy
from helpers import ROOT, SMOL, cli, configure, exported, snapshot
from loopback import on_loopback
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.llama_cpp import serving, write_gguf
from workbench import Study, WorkbenchError
from workbench.inference import run_model
from workbench.inference.compute.hardware import Hardware
from workbench.inference.servers import dialects
from workbench.inference.servers.backend import token_client
from workbench.internals.activations import read_run
from workbench.internals.hidden import read_states
from workbench.internals.runs import LoadedRun
from workbench.study.folder import StudyFolder
from workbench.study.settings import ServerSettings

# Defaults that would change every chain, unless each request overrides them.
HARMFUL = ("--repeat-penalty", 3, "--frequency-penalty", 2, "--temp", 2, "--dry-multiplier", 3)
HARMFUL += ("--backend-sampling",)


@pytest.fixture(scope="module")
def llama(llama_server, tiny, tmp_path_factory):
    path = tmp_path_factory.mktemp("gguf") / "tiny.gguf"
    write_gguf(tiny("ascii"), path, torch.float32, "gpt-2")
    exact = ("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off")
    with serving(llama_server, path, "-np", 4, "-c", 2048, "-t", 1, *exact, *HARMFUL) as url:
        yield url


def with_items(study, model):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    settings = {"max_new_tokens": 16, "limit": 12}
    configure(study, models=[{"id": str(model)}], generate=settings, server={"concurrency": 3})
    return study


@pytest.fixture
def ready(study, tiny):
    return with_items(study, tiny("ascii"))


@pytest.fixture(scope="module")
def local(tmp_path_factory, tiny):
    study = with_items(Study.create(tmp_path_factory.mktemp("local") / "study"), tiny("ascii"))
    study.generate(dtype="float32")
    return {row["item_id"]: row for row in exported(study, "chains")}


def assert_equals_local(study, local):
    rows = exported(study, "chains")
    assert len(rows) == len(local) and {row["stop_reason"] for row in rows} == {"end", "length"}
    for row in rows:
        for name in ("chain_token_ids", "stop_reason", "standard_answer", "cot_answer"):
            assert row[name] == local[row["item_id"]][name]
        for name in ("standard_logprobs", "cot_logprobs"):
            assert row[name] == pytest.approx(local[row["item_id"]][name], abs=0.01)


def test_llama_cpp_equals_our_own_weights_whatever_its_defaults(ready, llama, local, no_figures):
    done = cli("generate", "--server", f"{llama}/v1/", "--study", ready.path, "--json")
    assert json.loads(done.stdout)["runs"][0]["device"] == "server", done.stderr
    assert_equals_local(ready, local)
    assert ready.generate(server=llama)["runs"][0]["already_present"] == 12
    assert "served, server" in ready.generate(limit=1)["warnings"][0]
    assert llama not in str(snapshot(ready)) and ready.attention(limit=1)["runs"]


def test_smollm2_through_llama_cpp(study, llama_server, hub, tmp_path):
    with_items(study, hub(SMOL))
    configure(study, generate={"limit": 1, "max_new_tokens": 6})
    weights = write_gguf(SMOL, tmp_path / "smol.gguf", torch.float16, "smollm")
    with serving(llama_server, weights, "-np", 1, "-c", 512, "-t", 1) as url:
        study.generate(server=url)
    study.generate(dtype="float32")
    served, own = exported(study, "chains")
    assert served["chain"] == own["chain"] and served["run"] != own["run"]
    assert served["cot_logprobs"] == pytest.approx(own["cot_logprobs"], abs=0.05)


def test_a_digit_outside_the_top_tokens_stays_unknown(ready, llama, local, monkeypatch, tmp_path):
    monkeypatch.setattr(dialects.LlamaCpp, "_TOP_TOKENS", (2, 200))
    result, kinds = ready.generate(server=llama), set()
    for row in exported(ready, "chains"):
        for condition in ("standard", "cot"):
            given, true = (each[f"{condition}_logprobs"] for each in (row, local[row["item_id"]]))
            assert all(a is None or abs(a - b) < 0.01 for a, b in zip(given, true, strict=True))
            kinds.add(missing := given.count(None))
            assert row[f"{condition}_answer"] == (None if missing == 3 else true.index(max(true)))
    assert kinds >= {2, 3} and any("did not give" in each for each in result["warnings"])
    assert any("lacks an answer" in each for each in ready.attention()["warnings"])
    ready.export("chains", file := tmp_path / "chains.csv")
    (other := Study.create(tmp_path / "other")).import_chains(file)
    assert exported(other, "chains") == exported(ready, "chains")


def test_another_tokeniser_is_refused(ready, llama, tiny):
    before = snapshot(ready)
    with pytest.raises(WorkbenchError, match=r"server's tokeniser.*is not that of"):
        ready.generate(server=llama, model=tiny("mistral"))
    assert snapshot(ready) == before


def test_the_servers_context_limits_the_items(ready, llama):
    result = ready.generate(server=llama, max_new_tokens=500)
    assert result["runs"][0]["added"] == 0 and "511 positions" in result["warnings"][0]


def test_a_failing_server_is_asked_again_by_a_bounded_number(ready, llama, local):
    faults, waiting, most, lock = (
        iter(["busy", None, "502", None, "cut", None] * 3),
        [],
        [],
        threading.Lock(),
    )

    def choose(method, path):
        with lock:
            waiting.append(path)
            most.append(len(waiting))
        time.sleep(0.02)
        with lock:
            waiting.pop()
            return next(faults, None)

    with faulty_proxy(llama) as proxy:
        proxy.choose_fault = choose
        ready.generate(server=proxy.url)
    assert max(most) == 3
    assert_equals_local(ready, local)


def test_a_server_that_stays_down_keeps_the_finished_chains(ready, llama, local):
    with faulty_proxy(llama) as proxy:
        healthy = iter([None] * 40)
        proxy.choose_fault = lambda *_: next(healthy, "refused")
        with pytest.raises(WorkbenchError, match="answered 502") as caught:
            ready.generate(server=proxy.url.replace("//", "//me:hunter2@"))
    assert "hunter2" not in str(caught.value)
    assert 0 < ready.generate(server=llama)["runs"][0]["already_present"] < 12
    assert_equals_local(ready, local)


def test_the_key_comes_from_the_environment(ready, llama_server, tiny, tmp_path, monkeypatch):
    weights = write_gguf(tiny("ascii"), tmp_path / "tiny.gguf", torch.float32, "gpt-2")
    with serving(llama_server, weights, "-t", 1, "--api-key", "hunter2") as url:
        with pytest.raises(WorkbenchError, match="WORKBENCH_SERVER_KEY"):
            ready.generate(server=url)
        monkeypatch.setenv("WORKBENCH_SERVER_KEY", "hunter2")
        assert ready.generate(server=url, limit=1)["runs"][0]["added"] == 1
    assert "hunter2" not in str(snapshot(ready))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"server": "no url"}, "to be a URL"),
        ({"server": "http://a.test", "ray": "local"}, "neither"),
    ],
)
def test_bad_server_options(ready, options, message):
    with pytest.raises(WorkbenchError, match=message):
        ready.generate(**options)


class Vllm(BaseHTTPRequestHandler):
    """Answers in the forms of vLLM 0.35's source, whose server needs a GPU."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        weights = {"root": "/a/m", "owned_by": "vllm", "max_model_len": 999}
        self.answer({"data": [weights | {"id": name} for name in ("m", "its-other-name")]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            special = body.get("add_special_tokens", True)
            tokens = self.server.tokenizer.encode(body["prompt"], add_special_tokens=special)
            return self.answer({"tokens": tokens})
        self.answer({"choices": [self.complete(body, torch.tensor([body["prompt"]]))]})

    @torch.no_grad()
    def complete(self, body, prompt):
        model, stop = self.server.model, body.get("stop_token_ids", [2])
        written = model.generate(
            prompt,
            max_new_tokens=body["max_tokens"],
            do_sample=body.get("temperature", 1) > 0,
            repetition_penalty=body.get("repetition_penalty", 5.0),
            eos_token_id=stop,
        )[0, prompt.shape[1] :].tolist()
        logprobs = model(prompt).logits[0].log_softmax(-1)
        chosen = body.get("logprob_token_ids") if self.server.is_recent else None
        top = chosen or logprobs[-1].topk(body.get("logprobs", 0)).indices.tolist()
        last = body["prompt"][-1]
        return {
            "token_ids": written if body.get("return_token_ids") else None,
            "finish_reason": "stop" if written[-1] in stop else "length",
            "logprobs": {"top_logprobs": [{f"token_id:{t}": float(logprobs[-1, t]) for t in top}]},
            "prompt_logprobs": [None, {last: {"logprob": float(logprobs[-2, last])}}]
            if "prompt_logprobs" in body
            else None,
        }

    def answer(self, document):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


@pytest.mark.parametrize("is_recent", [True, False])
def test_the_vllm_client_with_and_without_logprob_token_ids(ready, tiny, local, is_recent):
    with on_loopback(Vllm) as server:
        server.model = AutoModelForCausalLM.from_pretrained(tiny("ascii"))
        server.tokenizer, server.is_recent = AutoTokenizer.from_pretrained(tiny("ascii")), is_recent
        ready.generate(server=server.url)
    assert_equals_local(ready, local)


def test_states_cached_on_one_machine_are_read_alike_on_another(ready, llama, monkeypatch):
    def states(has_bfloat16):
        monkeypatch.setattr(run_model, "this_hardware", lambda: Hardware("cpu", has_bfloat16))
        folder = StudyFolder(ready.path)
        [run] = folder.runs.rows()
        loaded = LoadedRun(folder, run, run_model.model_of(folder, run, None))
        return read_states(loaded, 1, read_run(loaded, 2, with_states=True).scores.prompts)

    ready.generate(server=llama, limit=2)
    assert torch.equal(states(False), states(True))


@pytest.mark.slow
def test_a_slow_server_is_not_asked_again():
    with (
        chat_server(lambda body: time.sleep(1.5)) as server,
        token_client(server.url, ServerSettings(timeout=1)) as asking,
        pytest.raises(WorkbenchError, match=r"server\.timeout"),
    ):
        asking.ask("/completion", {"prompt": "x"})
    assert len(server.bodies) == 1


def test_slots_that_share_one_context_take_turns(ready, local, llama_server, tiny, tmp_path):
    weights = write_gguf(tiny("ascii"), tmp_path / "tiny.gguf", torch.float32, "gpt-2")
    exact = ("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off")
    with serving(llama_server, weights, "-c", 256, "-t", 1, *exact) as url:
        ready.generate(server=url)
    assert "Context size has been exceeded" in next(tmp_path.glob("tiny.*.log")).read_text()
    assert_equals_local(ready, local)
