"""Why a reply stopped, from the providers' many words for it."""

from workbench.study.chains.answers import CUT, END, REFUSED

ENDINGS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
"""What the field is called."""
FAILED = "failed"
"""The server broke off. Such a reply is never stored."""

_WORDS = {
    END: "end stop eos end_turn stop_sequence completed complete tool_calls tool_use function_call",
    CUT: "length max_tokens max_output_tokens model_length model_context_window_exceeded limit "
    "incomplete",
    REFUSED: "refused refusal content_filter content_filtered guardrail_intervened sensitive "
    "safety recitation blocklist prohibited_content spii error_toxic",
    FAILED: "error failed abort aborted cancelled canceled timeout insufficient_system_resource "
    "network_error engine_error malformed_function_call in_progress queued",
}
_REASONS = {word: reason for reason, words in _WORDS.items() for word in words.split()}


def stop_reason_of(word: object) -> str | None:
    """END, CUT, REFUSED or FAILED, and None for a word that says nothing."""
    # Python prints Gemini's as FinishReason.STOP.
    return _REASONS.get(str(word).strip().lower().rpartition(".")[2])
