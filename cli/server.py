"""Commands that start the app."""

from typing import Annotated

import typer

from cli.common import StudyOption, open_scope, say

app = typer.Typer()

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8501
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(help="The port to listen on; 0 takes a free one.")]


@app.command()
def serve(host: Host = DEFAULT_HOST, port: Port = DEFAULT_PORT, study: StudyOption = None) -> None:
    """Start the app and print the owner's sign-in link."""
    from annotation import accounts
    from pages.web import server

    listener = server.listen(host, port)
    scope = open_scope(study, create=True)
    from app import app as web_app

    say("Open this link to sign in as the owner. It works once. Ctrl+C stops the app.")
    print(accounts.link_url(server.address_of(listener), accounts.owner_link(scope.db)), flush=True)
    server.serve(web_app, listener)
