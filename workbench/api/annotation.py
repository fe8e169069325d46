"""Drawing chains, and getting them rated by people or by a model."""

from collections.abc import Sequence
from pathlib import Path

from workbench.api.base import InFolder, PathLike
from workbench.errors import WorkbenchError
from workbench.results.agreement import Agreement
from workbench.results.annotation import (
    Adjudication,
    Pulled,
    Pushed,
    StudioStarted,
    StudioStopped,
)
from workbench.results.corpus import Drawn
from workbench.results.judge import Judged


class AnnotationMethods(InFolder):
    def sample(
        self,
        *,
        per_stratum: int | None = None,
        random: int | None = None,
        model: str | None = None,
        repeat: int | None = None,
        uncertain: int | None = None,
        unfamiliar: bool = False,
        by: str | None = None,
        search: str | Sequence[str] = (),
        regex: bool = False,
        declare: PathLike | None = None,
        candidate: int | None = None,
    ) -> Drawn:
        """Draw a new round of chains for rating.

        `per_stratum`, `random` and `uncertain` are the numbers of chains to draw by each design.
        `model` and `unfamiliar` restrict the frame. With `by`, the numbers apply to each value of
        that column, and the default is 60 at random. `search` draws `random` (by default 100) of
        the chains that contain those words, or with `regex` match those patterns. `repeat` draws an
        earlier round's chains again. `declare` names a table of chains that you drew at random
        elsewhere, and records them as a round. `candidate` draws `random` chains (by default 50),
        and as many that match that candidate of the last `discover`.

        Returns `round`, `drawn`, `frame`, `effective_size` and the counts by design.

            study.sample(per_stratum=2, random=100)["round"]
        """
        from workbench.annotation.sampling.draw import draw_round, repeat_round, search_round

        if candidate is not None and any([search, regex, declare, repeat is not None]):
            raise WorkbenchError("--candidate N cannot go with --search, --declare or --repeat.")
        if declare is not None:
            from workbench.annotation.sampling.declared import declare_round

            if any([search, regex, unfamiliar, per_stratum, random, uncertain, repeat]):
                raise WorkbenchError("--declare FILE can be combined only with --model and --by.")
            return declare_round(self._open(), Path(declare), model, by)
        if search or regex:
            from workbench.study.corpus.matching import Query

            if not search or unfamiliar or by or (per_stratum, uncertain, repeat) != (None,) * 3:
                raise WorkbenchError(
                    "--search WORDS can be combined only with --regex, --model and --random."
                )
            words = [search] if isinstance(search, str) else search
            return search_round(self._open(), Query(words, regex, model), random)
        if uncertain and uncertain > 0 and not by and repeat is None:
            from workbench.classifiers.labelling.corpus import label_candidates
            from workbench.inference.compute.workers import ThisProcess

            label_candidates(self._open(), uncertain, ThisProcess())
        if repeat is None:
            return draw_round(
                self._open(), per_stratum, random, uncertain, model, unfamiliar, by, candidate
            )
        if unfamiliar or by or (per_stratum, random, uncertain, model) != (None, None, None, None):
            raise WorkbenchError("--repeat takes no other options. Drop them.")
        return repeat_round(self._open(), repeat)

    def start_studio(self, *, host: str | None = None, port: int | None = None) -> StudioStarted:
        """Start the study's own Label Studio on `host` and `port`, installing it on first use.

        Returns `url`, `started`, and the `login_file` that holds your password.

            study.start_studio(port=8080)["url"]
        """
        from workbench.annotation.label_studio.own_server.control import start

        return start(self._open(), host, port)

    def stop_studio(self) -> StudioStopped:
        """Stop the study's own Label Studio if it is running. Its data is kept.

        Returns `stopped`.

            study.stop_studio()["stopped"]
        """
        from workbench.annotation.label_studio.own_server.control import stop

        return stop(self._open())

    def add_annotators(
        self,
        *emails: str,
        url: str | None = None,
        token: str | None = None,
        kind: str | None = None,
        raters: int | None = None,
    ) -> Pushed:
        """Give each of `emails` an account and their share of the latest round.

        The other arguments, and the result, are those of `push`.

            study.add_annotators("a@example.org", "b@example.org")["annotators"]
        """
        from workbench.annotation.label_studio.roster import update_and_push

        return update_and_push(
            self._open(), url, token, joining=emails, invite=True, kind=kind, raters=raters
        )

    def remove_annotators(
        self, *emails: str, url: str | None = None, token: str | None = None
    ) -> Pushed:
        """Take `emails` off the team. Their ratings are kept, and their open work is reassigned.

        The other arguments, and the result, are those of `push`.

            study.remove_annotators("b@example.org")["projects"]
        """
        from workbench.annotation.label_studio.roster import update_and_push

        return update_and_push(self._open(), url, token, leaving=emails)

    def push(
        self,
        *,
        url: str | None = None,
        token: str | None = None,
        annotators: Sequence[str] = (),
        kind: str | None = None,
        raters: int | None = None,
    ) -> Pushed:
        """Send the drawn chains to Label Studio, in a project for each annotator and round.

        `url` and `token` name a server other than the study's own. `annotators` are existing
        accounts to add to the team, of the `kind` "human" or "model". `raters` is how many
        annotators rate each chain from now on; 0 means all of them.

        Returns `url`, `pulled`, `projects` and `annotators`.

            study.push(raters=2)["projects"][0]["link"]
        """
        from workbench.annotation.label_studio.roster import update_and_push

        emails = [annotators] if isinstance(annotators, str) else annotators
        return update_and_push(self._open(), url, token, joining=emails, kind=kind, raters=raters)

    def pull(self, *, url: str | None = None, token: str | None = None) -> Pulled:
        """Fetch the annotators' answers and the adjudicator's rulings.

        `url` and `token` are as in `push`. Returns `added`, `replaced`, `unchanged`, `projects`,
        and the new `skips` and `marked` passages.

            study.pull()["added"]
        """
        from workbench.annotation.label_studio.pull import pull

        return pull(self._open(), url, token)

    def agreement(self, *, kind: str | None = None, min_kappa: float | None = None) -> Agreement:
        """Measure agreement among annotators of one `kind`: Cohen's κ, Fleiss' κ and others.

        Behaviours whose κ is under `min_kappa` are flagged.

        Returns `mean_kappa`, `behaviours`, `against_the_rest`, `judges`, `rounds` and
        `most_disputed`.

            study.agreement()["behaviours"]["bias"]["kappa"]
        """
        from workbench.annotation.agreement.summary import agreement
        from workbench.study.settings import override

        study = self._open()
        settings = override(study.settings.annotation, min_kappa=min_kappa)
        return agreement(study, kind, settings.min_kappa)

    def adjudicate(
        self,
        *,
        everything: bool = False,
        contradicted: bool = False,
        by: str | None = None,
        kind: str | None = None,
        url: str | None = None,
        token: str | None = None,
    ) -> Adjudication:
        """Send tied votes to an adjudicator: the account `by`, or else your own.

        `everything` sends every split vote, and `contradicted` sends the labels that the classifier
        disputes. The other arguments are as in `push`.

        Returns `adjudicator`, `chains`, `disputes`, `split_votes_not_sent`, `project` and
        `login_file`.

            study.adjudicate(everything=True)["disputes"]
        """
        from workbench.annotation.label_studio.adjudicate import adjudicate

        return adjudicate(self._open(), url, token, by, everything, kind, contradicted)

    def judge(
        self,
        *,
        model: str | None = None,
        server: str | None = None,
        rated: bool = False,
        drawn: bool = False,
        random: int | None = None,
        everything: bool = False,
        requests: PathLike | None = None,
        replies: PathLike | None = None,
        retry: bool = False,
        dry_run: bool = False,
    ) -> Judged:
        """Have `model` rate chains from the codebook, locally or at an OpenAI-compatible `server`.

        By default it takes the chains that people have `rated`. The alternatives are the `drawn`
        chains, a number of them at `random`, and `everything`. `requests` writes a batch file
        instead of asking, and `replies` reads that batch's output. `retry` repeats the requests
        that were refused, unreadable or left `pending` in a batch file. `dry_run` only counts them.

        Returns `annotator`, `chains`, `requests`, `added`, `refused`, `unreadable`, `failed`,
        `quoted`, `unquoted`, `already_present`, `pending`, `revisions`, `tokens`, `prompt` and
        `output`.

            study.judge(model="my-model", server="http://localhost:8000")["annotator"]
        """
        from workbench.annotation.judge.judge import Selection, judge, take_replies

        if replies is not None:
            if server or rated or drawn or random or everything or requests or retry or dry_run:
                raise WorkbenchError("--replies takes no other options. Drop them.")
            return take_replies(self._open(), Path(replies))
        selection = Selection(rated, drawn, random, everything)
        batch_file = None if requests is None else Path(requests)
        return judge(
            self._open(), model and str(model), server, selection, batch_file, retry, dry_run
        )
