"""Finds the files of a `datasets` folder. They are then read like any others, so 007 stays text."""

from pathlib import Path

from workbench.errors import WorkbenchError, brief, choices, first_line
from workbench.io.files.reading import ReadSettings

_DATA_FILES = ["README.md", "*.parquet", "*.arrow", "*.json", "*.jsonl", "*.csv", "*.tsv", "*.gz"]


def download(name: Path) -> Path:
    from huggingface_hub import snapshot_download

    try:
        found = snapshot_download(name.as_posix(), repo_type="dataset", allow_patterns=_DATA_FILES)
    except Exception as error:  # The Hub and HTTP share no base class.
        raise WorkbenchError(
            f"{name} is no file or folder, and no dataset of that name could be downloaded "
            f"({first_line(error)}). Check the path or name; for a gated one run `hf auth login`."
        ) from None
    return Path(str(found))


def data_files(folder: Path, reading: ReadSettings) -> list[Path]:
    try:
        splits = _saved_splits(folder) or _published_splits(folder)
    except Exception as error:  # `datasets` raises many kinds.
        raise WorkbenchError(
            f"{folder} is a folder, but no dataset ({first_line(error)}). Name its files instead."
        ) from None
    wanted = reading.split
    fitting = [name for name in splits if wanted in (None, name, *name.split("/"))]
    if len(fitting) != 1:
        problem = "several splits" if fitting else f"no split {brief(wanted)}"
        raise WorkbenchError(
            f"{folder} has {problem}. Give --split one of {choices(fitting or splits)}."
        )
    return splits[fitting[0]]


def _saved_splits(folder: Path) -> dict[str, list[Path]]:
    """What `save_to_disk` wrote."""
    if not any((folder / name).is_file() for name in ("state.json", "dataset_dict.json")):
        return {}
    import datasets

    saved = datasets.load_from_disk(str(folder.absolute()), keep_in_memory=False)
    splits = saved if isinstance(saved, datasets.DatasetDict) else {"train": saved}
    return {
        str(name): [Path(each["filename"]) for each in split.cache_files]
        for name, split in splits.items()
    }


def _published_splits(folder: Path) -> dict[str, list[Path]]:
    """As on the Hub: by the card, or else by the files' names."""
    import datasets

    configs = datasets.get_dataset_config_names(location := str(folder.absolute()))
    return {
        f"{config}/{split}" if len(configs) > 1 else str(split): list(map(Path, files))
        for config in configs
        for split, files in datasets.load_dataset_builder(
            location, config
        ).config.data_files.items()
    }
