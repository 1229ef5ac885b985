"""Photos on disk: find them, decide on each page, apply that to a destination, and take it back.

search    finds the photos                    plan        one `Decision` for each page
judge     their verdicts, through `cache`     apply       in place, or in a sidecar
prior     what their folder says              copier      in a folder of copies
memory    what was decided earlier            journal     atomic changes, each with a `record`
watch     those that arrive later             undo        takes a run back, through `restore`
"""
