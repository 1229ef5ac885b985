"""`upright split --review`: opens the page of outlines on the user's scans, until Ctrl-C."""

from upright.api.outlines.app import create_app
from upright.api.outlines.session import Arrivals, OutlineSession
from upright.api.review.link import Link
from upright.api.review.server import serve
from upright.cli.request import Split
from upright.cli.split_summary import SplitOutcome, SplitScan, SplitSummary, lines_of
from upright.cli.terminal import print_line, say
from upright.library.faults import Fault
from upright.library.split import PrintWriter, SplitPage


def review_outlines(
    request: Split, writer: PrintWriter, arrivals: Arrivals, jobs: int, summary: SplitSummary
) -> None:
    def report(path: str, page: SplitPage | Fault) -> None:
        outcome: SplitOutcome = page if isinstance(page, Fault) else SplitScan(path, [page])
        summary.add(outcome)
        is_error = isinstance(outcome, Fault) and not request.json
        print_line(lines_of(outcome, as_json=request.json), is_error=is_error)

    link = Link()
    if request.json:  # Standard output then holds nothing but JSON.
        say(link.url)
    else:
        print_line(link.url)
    if not request.quiet:
        say("No print is written until you say so. Press Ctrl-C here when you have finished.")
    session = OutlineSession(writer, report, jobs)
    with session.searching(arrivals):
        serve(create_app(session, request.folder), link, open_browser=request.open_browser)
