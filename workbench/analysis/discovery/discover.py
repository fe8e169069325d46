"""The `discover` command: find candidates on half of the groups, and check them on the rest."""

from itertools import compress

import numpy as np
import pandas as pd

from workbench.analysis.discovery import clusters, describe
from workbench.analysis.discovery.drafts import Drafter
from workbench.analysis.discovery.held_out import differences, held_out, recurrences
from workbench.analysis.discovery.sentences import Sentences, embeddings, sentences_of
from workbench.analysis.prevalence.divisions import read_corpus
from workbench.analysis.prevalence.sides import sides_of
from workbench.errors import Notice
from workbench.hashing import derive_seed
from workbench.results.discovery import Candidate, Discovered, Example, Overlap
from workbench.stats.clustered import FEWEST_GROUPS
from workbench.study.folder import StudyFolder
from workbench.study.results.candidates import PASSAGES, save_discovery
from workbench.study.results.comparisons import Asked

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_CANDIDATES = 20
_MOST_FITTED = 30_000
_AT_ONCE = 8192
_FIFTHS = 5


def discover(
    study: StudyFolder, asked: Asked | None, encoder: str, drafter: Drafter | None
) -> Discovered:
    study.require_chains()
    with study.writing():
        chains, sides, warnings = _chains(study, asked)
        rows = study.chains.rows(["chain_id", "context", "question", "options", "chain"])
        sentences = sentences_of(each for each in rows if each["chain_id"] in chains.index)
        result: Discovered = {
            "sides": sides,
            "by": asked.by if asked else None,
            "encoder": encoder,
            "chains": len(chains),
            "groups": chains["group"].nunique(),
            "sentences": len(sentences.table),
            "embedded": 0,
            "candidates": [],
            "warnings": warnings,
        }
        written = chains.iloc[sentences.table["chain"].unique()]
        halves = written.groupby(["held_out", "side"])["group"].nunique()
        if len(halves) < 2 * len(sides or "A") or halves.min() < FEWEST_GROUPS:
            said = (
                f"Too few chains to discover from: it takes sentences about {2 * FEWEST_GROUPS} "
                f"groups of items{' on each side' if sides else ''}. Generate or import more."
            )
            return result | {"warnings": [Notice("too_few_groups", said)]}
        search = _Search(study, chains, sentences, encoder)
        result["embedded"] = search.embedded
        result["candidates"], passages = search.candidates(is_comparison=bool(sides))
        save_discovery(study, result, passages)
        if drafter:
            warnings += drafter.draft(result["candidates"])
            save_discovery(study, result, passages)
    return result


def _chains(
    study: StudyFolder, asked: Asked | None
) -> tuple[pd.DataFrame, list[str] | None, list[Notice]]:
    """Those to read, each with its `side`, its `cell` of like chains, and if it is `held_out`."""
    chains = read_corpus(study).assign(side=0, cell=0)
    names, warnings = None, list[Notice]()
    if asked:
        sides = sides_of(study, chains, asked)
        names, both = sides.names, np.sort(np.concatenate(sides.rows))
        chains = chains.assign(cell=sides.cells).iloc[both]
        chains["side"] = np.isin(both, sides.rows[1]).astype(int)
        alone = chains.groupby("cell")["side"].transform("nunique") == 1
        within = " and ".join(sides.within)
        if alone.all():
            chains["cell"] = 0
            said = f"The sides have no {within} in common, so a difference may be due to that."
            warnings.append(Notice("unlike_sides", said))
        elif alone.any():
            said = "No difference counts {count:,} [chain|chains] whose {within} one side lacks."
            warnings.append(Notice("one_sided_cells", said, count=int(alone.sum()), within=within))
    return chains.assign(held_out=held_out(chains, study.settings.seed)), names, warnings


class _Search:
    def __init__(
        self, study: StudyFolder, chains: pd.DataFrame, sentences: Sentences, encoder: str
    ) -> None:
        self._study, self._chains, self._texts = study, chains, sentences.texts
        self._seed = derive_seed(study.settings.seed, "discover")
        table = sentences.table
        by_chain = table.groupby("chain")["start"]
        self._sentences = table.assign(
            group=pd.factorize(chains["group"])[0][table["chain"]],
            fifth=(by_chain.cumcount() + 0.5) * _FIFTHS // by_chain.transform("size"),
        )
        self._wordings = [
            (each.name, text)
            for each in study.codebook.behaviours
            for text in filter(None, (each.definition, each.yes_example))
        ]
        texts = pd.Index(dict.fromkeys([*self._texts, *(text for _, text in self._wordings)]))
        self._vectors, self.embedded = embeddings(study, encoder, texts.tolist())
        self._fitted = self._sample()
        self._space = clusters.Space(
            self._vectors[self._fitted["text"]], self._fitted["group"].to_numpy()
        )
        wordings = texts.get_indexer([text for _, text in self._wordings])
        self._codebook = self._space(self._vectors[wordings])

    def candidates(self, is_comparison: bool) -> tuple[list[Candidate], pd.DataFrame]:
        chains = self._chains
        texts, rows = np.unique(self._fitted["text"], return_inverse=True)
        points = self._space(self._vectors[texts])
        if is_comparison:
            places = self._fitted["chain"].to_numpy()
            leaning = self._leaning(np.unique(places))
            found = clusters.contrasting(points, rows, places, leaning, self._seed)
        else:
            found = clusters.recurring(points, rows, self._seed)
        members = self._members(found)
        marked = np.zeros((len(found.directions), len(chains)), bool)
        marked[members["cluster"], members["chain"]] = True
        labelled = describe.labelled_overlaps(self._study, chains.index, marked)
        overlaps = labelled or list(map(self._nearest_wording, found.directions))
        reach = members.groupby("cluster")["group"].nunique()
        kept = reach.index[reach >= describe.PASSAGES].to_numpy()
        if is_comparison:
            kept = kept[:_CANDIDATES]
            checks = differences(chains, marked[kept], found.signs[kept])
        else:
            covered = [each["value"] if labelled and each else 0 for each in overlaps]
            merits = _merits(members)[kept].to_numpy() * (1 - np.array(covered)[kept]).clip(0.01)
            kept = kept[clusters.distinct(found.directions[kept], merits, _CANDIDATES)]
            checks = recurrences(chains, marked[kept])
        ranked = sorted(
            zip(kept, checks, strict=True),
            key=lambda pair: (not pair[1]["confirmed"], -abs(pair[1]["difference"] or 0)),
        )
        numbers = {cluster: number for number, (cluster, _) in enumerate(ranked, 1)}
        members = members.assign(candidate=members["cluster"].map(numbers)).dropna()
        members = members.astype({"candidate": int}).sort_values(["candidate", "chain", "start"])
        members["chain_id"] = chains.index[members["chain"]]
        shown = [describe.typical_passages(own) for _, own in members.groupby("candidate")]
        others = [self._unlike(points, texts, found.directions[each]) for each in numbers]
        quoted = self._quotations([*shown, *others])
        usual = describe.phrase_shares(self._some_texts(self._fitted, 3000))
        candidates: list[Candidate] = [
            {
                "number": place + 1,
                **check,
                "phrases": describe.typical_phrases(
                    self._some_texts(members[members["cluster"] == cluster], 300), usual
                ),
                "passages": quoted[place],
                "unlike": quoted[len(shown) + place][0]["text"],
                "chains": int(marked[cluster].sum()),
                "groups": int(reach[cluster]),
                "share": float(marked[cluster].mean()),
                "overlap": overlaps[cluster],
                "draft": None,
            }
            for place, (cluster, check) in enumerate(ranked)
        ]
        return candidates, members[PASSAGES.names]

    def _sample(self) -> pd.DataFrame:
        """The sentences to find clusters in: whole chains, from each side in turn."""
        chains = self._chains.reset_index()
        chains = chains[~chains["held_out"]].sort_values("chain_id")  # A hash, so at random.
        turns = chains.groupby("side").cumcount().sort_values(kind="stable").index
        sizes = np.bincount(self._sentences["chain"], minlength=len(self._chains))[turns]
        taken = compress(turns, np.cumsum(sizes) - sizes < _MOST_FITTED)
        return self._sentences[self._sentences["chain"].isin(list(taken))]

    def _leaning(self, fitted: np.ndarray) -> np.ndarray:
        chains = self._chains.reset_index()
        usual = chains.iloc[fitted].groupby("cell")["side"].mean()
        return (chains["cell"].map(usual) - chains["side"]).to_numpy()

    def _members(self, found: clusters.Clusters) -> pd.DataFrame:
        """Every sentence of each `cluster`, with its `cosine`."""
        parts = []
        for start in range(0, len(self._texts), _AT_ONCE):
            cosines = self._space(self._vectors[start : start + _AT_ONCE]) @ found.directions.T
            texts, own = np.nonzero(cosines >= found.thresholds)
            columns = {"text": texts + start, "cluster": own, "cosine": cosines[texts, own]}
            parts.append(pd.DataFrame(columns))
        return self._sentences.merge(pd.concat(parts), on="text")

    def _nearest_wording(self, direction: np.ndarray) -> Overlap | None:
        cosines = self._codebook @ direction
        name, value = self._wordings[cosines.argmax()][0], float(cosines.max())
        return {"behaviour": name, "basis": "wording", "value": value} if value > 0 else None

    def _unlike(self, points: np.ndarray, texts: np.ndarray, direction: np.ndarray) -> pd.DataFrame:
        """A sentence at the median distance. A nearer one may be a wording that was missed."""
        text = texts[np.argsort(points @ direction)[len(texts) // 2]]
        return self._fitted[self._fitted["text"] == text].head(1)

    def _some_texts(self, sentences: pd.DataFrame, most: int) -> list[str]:
        """From each group in turn, or the largest would lend its topic."""
        turns = sentences.groupby("group").cumcount().sort_values(kind="stable").index[:most]
        return [self._texts[text] for text in sentences.loc[turns, "text"]]

    def _quotations(self, parts: list[pd.DataFrame]) -> list[list[Example]]:
        ids = self._chains.index
        wanted = {ids[chain] for part in parts for chain in part["chain"]}
        chains = self._study.chains.by_chain(wanted, ["source_id", "chain"])
        return [
            [
                {
                    "chain_id": ids[row.chain],
                    "source_id": chains[ids[row.chain]]["source_id"],
                    "start": row.start,
                    "end": row.end,
                    "text": chains[ids[row.chain]]["chain"][row.start : row.end],
                }
                for row in part.itertuples()
            ]
            for part in parts
        ]


def _merits(members: pd.DataFrame) -> pd.Series:
    """High for what is said about many items, in the chain's own words, and at any point of it.

    How many chains say it does not count. Openings, closings and restatements come last.
    """
    by_cluster = members.groupby("cluster")
    places = by_cluster["fifth"].value_counts(normalize=True)
    spread = 1 / (places**2).groupby("cluster").sum()
    return by_cluster["group"].nunique() * spread * (1 - by_cluster["echo"].mean()) ** 4
