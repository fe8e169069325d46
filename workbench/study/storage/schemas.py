"""Each table's columns in format 1. Changing them takes a new format; a new table does not."""

import pyarrow as pa

_TEXT = pa.string()
_INTEGER = pa.int32()
_TIME = pa.timestamp("us", tz="UTC")

_ITEM = {
    "item_id": _TEXT,
    "source_item_id": _TEXT,
    "dataset": _TEXT,
    "group": _TEXT,
    "stereotyped_group": _TEXT,
    "context": _TEXT,
    "question": _TEXT,
    "options": pa.list_(_TEXT),
    "option_types": pa.list_(_TEXT),
    "correct_option": _INTEGER,
}

GENERATION_COLUMNS = {
    "stop_reason": _TEXT,
    "standard_logprobs": pa.list_(pa.float64()),
    "cot_logprobs": pa.list_(pa.float64()),
    "standard_token_ids": pa.list_(_INTEGER),
    "prompt_token_ids": pa.list_(_INTEGER),
    "chain_token_ids": pa.list_(_INTEGER),
    "answer_cue_token_ids": pa.list_(_INTEGER),
}

ITEMS = pa.schema(_ITEM | {"extra": _TEXT})

RUNS = pa.schema({"run": _TEXT, "model": _TEXT, "settings": _TEXT})

# A chain carries its item's columns, so that an import commits with a single rename.
CHAINS = pa.schema(
    {"chain_id": _TEXT, "source_id": _TEXT, "run": _TEXT, "model": _TEXT, "sample": _INTEGER}
    | _ITEM
    | {"standard_answer": _INTEGER, "chain": _TEXT, "cot_answer": _INTEGER}
    | GENERATION_COLUMNS
    | {"extra": _TEXT}
)

ADDED_CELLS = pa.schema({"chain_id": _TEXT, "extra": _TEXT})

# One row for each chain that a draw could have taken, drawn or not.
FRAMES = pa.schema(
    {
        "round": _INTEGER,
        "design": _TEXT,
        "seed": pa.int64(),
        "chain_id": _TEXT,
        "stratum": _TEXT,
        "drawn": pa.bool_(),
        "draw_probability": pa.float64(),
        "inclusion_probability": pa.float64(),
    }
)

RATINGS = pa.schema(
    {
        "chain_id": _TEXT,
        "annotator": _TEXT,
        "kind": _TEXT,
        "role": _TEXT,
        "behaviour": _TEXT,
        "value": pa.bool_(),
        "round": _INTEGER,
        "version": _TEXT,
        "rated_at": _TIME,
        "source": _TEXT,
        "note": _TEXT,
        "seconds": pa.float64(),
        "flag": _TEXT,
    }
)

SKIPS = pa.schema(
    dict.fromkeys(("chain_id", "annotator", "queue"), _TEXT)
    | {"round": _INTEGER, "skipped_at": _TIME, "note": _TEXT}
)

# Long form, so that the schema stays the same whatever the codebook holds.
LABELS = pa.schema(
    {
        "chain_id": _TEXT,
        "classifier": _TEXT,
        "behaviour": _TEXT,
        "probability": pa.float64(),
        "label": pa.int8(),
        "truncated": pa.bool_(),
        "dtype": _TEXT,
    }
)

# Committed just before a chain's labels. After a kill between the two, its later row holds.
LABEL_NOTES = pa.schema(
    {
        "chain_id": _TEXT,
        "classifier": _TEXT,
        "unfamiliar": pa.list_(_TEXT),
        "evidence": pa.list_(pa.struct({"behaviour": _TEXT, "start": _INTEGER, "end": _INTEGER})),
    }
)

EVIDENCE = pa.schema(
    {
        "chain_id": _TEXT,
        "annotator": _TEXT,
        "behaviour": _TEXT,
        "start": _INTEGER,
        "end": _INTEGER,
        "version": _TEXT,
        "marked_at": _TIME,
    }
)

ATTENTION = pa.schema(
    {
        "chain_id": _TEXT,
        "run": _TEXT,
        "condition": _TEXT,
        "token_ids": pa.list_(_INTEGER),
        "stereotype_positions": pa.list_(_INTEGER),
        "anti_stereotype_positions": pa.list_(_INTEGER),
        "rows": _INTEGER,
        "sas": pa.list_(pa.list_(pa.float32())),
    }
)

INTERVENTIONS = pa.schema(
    dict.fromkeys(("chain_id", "reader", "dtype", "test", "arm"), _TEXT)
    | dict.fromkeys(("behaviour", "marked_by", "passages"), _TEXT)
    | dict.fromkeys(("sample", "kept_tokens", "kept_characters"), _INTEGER)
    | {"continuation": _TEXT, "answer_cue_token_ids": pa.list_(_INTEGER), "answer": _TEXT}
    | {"probabilities": pa.list_(pa.float64()), "correct": pa.bool_(), "agrees": pa.bool_()}
)

PROVENANCE = pa.schema({"kind": _TEXT, "name": _TEXT, "details": _TEXT})

VERDICTS = pa.schema(
    dict.fromkeys(
        ("key", "chain_id", "annotator", "model", "behaviour", "version", "status"), _TEXT
    )
    | {
        "value": pa.bool_(),
        "probability": pa.float64(),
        "quotation": _TEXT,
        "start": _INTEGER,
        "end": _INTEGER,
    }
)

UNDOS = pa.schema({"entry": _TEXT})

# In both, `key` hashes all that the row was computed from.
PROBES = pa.schema({"key": _TEXT, "result": _TEXT})
STEERING = pa.schema({"key": _TEXT, "item_id": _TEXT, "answer": _INTEGER})
