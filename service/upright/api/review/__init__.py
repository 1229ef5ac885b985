"""The server behind `upright review`: the page, with the user's own files as its source."""
