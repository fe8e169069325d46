"""Getting chains rated. `url` and `token` name a Label Studio other than the study's own."""

from collections.abc import Sequence

from workbench.api.base import InFolder
from workbench.results.agreement import Agreement
from workbench.results.annotation import (
    Adjudication,
    Pulled,
    Pushed,
    StudioStarted,
    StudioStopped,
)


class AnnotationMethods(InFolder):
    def start_studio(self, *, host: str | None = None, port: int | None = None) -> StudioStarted:
        """Start the study's own Label Studio on `host` and `port`, installing it on first use.

        Returns `url`, `started`, and the `login_file` with your password.

            study.start_studio(port=8080)["url"]
        """
        from workbench.annotation.label_studio.own_server.control import start

        return start(self._open(), host, port)

    def stop_studio(self) -> StudioStopped:
        """Stop the study's own Label Studio. Its data stays. Returns `stopped`.

        Stopping one that is not running is no mistake:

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
        """Keep the ratings of `emails`, and pass what they have not rated to the others.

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

        `url` and `token` name a server other than the study's own. `annotators` are accounts there
        that join the team, as the `kind` "human" or "model". From now on `raters` of the team rate
        each chain, or all at 0. Returns `url`, `pulled`, `projects` and `annotators`.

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
        """Pairwise Cohen's κ and its companions, within one `kind` of annotator.

        Behaviours under `min_kappa` are flagged. Returns `mean_kappa`, `behaviours`,
        `against_the_rest`, `rounds`, `most_disputed` and what they rest on.

            study.agreement()["behaviours"]["bias"]["kappa"]
        """
        from workbench.annotation.agreement import agreement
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
        """Send the ties to be ruled on `by` an account, which is by default your own.

        `everything` sends every split vote, and `contradicted` what the classifier disputes. The
        other arguments are as in `push`. Returns `adjudicator`, `chains`, `disputes`,
        `split_votes_not_sent`, `project` and `login_file`.

            study.adjudicate(everything=True)["disputes"]
        """
        from workbench.annotation.label_studio.adjudicate import adjudicate

        return adjudicate(self._open(), url, token, by, everything, kind, contradicted)
