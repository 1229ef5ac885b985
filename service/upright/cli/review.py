"""`upright review`: opens the page on the user's own photos, until Ctrl-C."""

from pathlib import Path

from upright.api.review.link import Link
from upright.cli.request import Review


def review(request: Review) -> int:
    for path in request.paths:
        Path(path).stat()
    link = Link()
    print(link.url, flush=True)

    from upright.api.review.app import create_app
    from upright.api.review.server import serve
    from upright.api.review.session import Session
    from upright.cli.preparation import judge_for
    from upright.cli.summary import command_line, counted
    from upright.cli.terminal import say
    from upright.library.undo import History

    say("Each choice is written to its file at once. Press Ctrl-C here when you have finished.")
    judge = judge_for(request)
    session = Session(request.paths, judge, request.extensions, overwrite=request.overwrite)
    with session.judging():
        serve(create_app(session), link, open_browser=request.open_browser)
    judge.cache.close()
    history = History(request.paths)  # Another terminal may have undone some, or added runs.
    if count := history.changed_by(session.run):
        run = [] if history.runs() == {session.run} else ["--run", str(session.run.started_ns)]
        say(f"Settled {counted(count, 'file')}.")
        say(f"To take that back: {command_line('undo', request.paths, run)}")
    return 0
