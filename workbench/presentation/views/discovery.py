"""Candidate behaviours."""

from workbench.formats import counted, p_value, percent, points
from workbench.presentation.blocks import Blocks, Details, Heading, Link, Method, Terms
from workbench.presentation.context import Context
from workbench.presentation.table import Table, figures, measured, names, texts
from workbench.results.discovery import Adopted, Candidate, Discovered

_LONGEST = 300


def blocks(result: Discovered | Adopted, context: Context) -> Blocks:
    if "adopted" in result:
        yield f"Added {result['behaviour']} to {result['path']}, as a draft: {result['definition']}"
        yield "Rewrite its name, title and definition now: a later edit outdates its ratings."
    elif result["candidates"]:
        yield from _candidates(result, context)
    else:
        yield f"No candidate was found in {counted(result['chains'], 'chain')}."


def _candidates(result: Discovered, context: Context) -> Blocks:
    rows = result["candidates"]
    sides = [
        context.names.get(each, each) if result["by"] in (None, "model", "run") else each
        for each in result["sides"] or ()
    ]
    check = (
        f"The sides' shares and A − B (in points, with a 95% interval) are of held-out groups; A "
        f"is {sides[0]} and B is {sides[1]}."
        if sides
        else "A confirmed one recurs on the groups that it was not found on."
    )
    shares = [each["shares"] for each in rows]
    yield Table(
        names("number", (each["number"] for each in rows)),
        texts("typical phrases", (" · ".join(each["phrases"][:2]) for each in rows)),
        measured("matches", rows, "share", percent),
        *(
            figures(side, (percent(own[n] if own else None) for own in shares))
            for n, side in enumerate("AB")
        ),
        measured("A − B", rows, "difference", points),
        measured("p (Holm)", rows, "p_holm", p_value),
        texts("confirmed", ("yes" if each["confirmed"] else "no" for each in rows)),
        caption=f"Candidates in {result['chains']:,} chains. Matches is the share of chains with a "
        f"similar sentence, and no behaviour's share: that takes a definition and ratings. {check}",
    )
    yield Details(
        "Each candidate's passages", [block for each in rows for block in _passages(each, context)]
    )
    yield Method(
        f"Candidates are clusters of sentences, embedded by {result['encoder']} with each item's "
        "words masked. They were found on half of the groups and checked on the other half."
    )


def _passages(candidate: Candidate, context: Context) -> Blocks:
    number = candidate["number"]
    yield Heading(f"Candidate {number}: {' · '.join(candidate['phrases'])}")
    if draft := candidate["draft"]:
        yield f"Draft by {draft['model']}: {draft['title']}. {draft['definition']}"
    nearest = "It overlaps no behaviour."
    if overlap := candidate["overlap"]:
        measure = "cosine" if overlap["basis"] == "wording" else "correlation"
        nearest = (
            f"Nearest behaviour: {context.title(overlap['behaviour'])}, by its {overlap['basis']} "
            f"({measure} {overlap['value']:.2f})."
        )
    yield f"It matches {candidate['chains']:,} chains of {candidate['groups']} groups. {nearest}"
    yield Terms(
        [(each["chain_id"][:8], _shortened(each["text"])) for each in candidate["passages"]]
    )
    yield Link("Browse its chains", f"?candidate={number}#browse")


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[:_LONGEST] + " …"
