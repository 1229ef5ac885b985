"""Admission control: which requests a worker takes on, and when their work runs.

gate          checks the key, gives each request a ticket, and reports refusals
ticket        the states of a request, from its headers to its last byte
capacity      the rules for moving between those states: memory for bodies, and slots for work
pace          whether a client sends or reads quickly enough
transfer      reads the upload and sends the download, within those rules
scheduler     runs the work on threads, within the memory for decoding
memory        the two memory budgets
interruption  stops a document between pages
"""
