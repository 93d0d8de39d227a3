"""`warpcount schema`."""

import click

from warpcount.results.documents import MODULES
from warpcount.results.schema import schema_text


@click.command()
@click.argument("result", required=False, type=click.Choice(list(MODULES)), metavar="[COMMAND]")
def command(result: str | None) -> None:
    """Print the JSON Schema of every result, or of one command's.

    \b
    Examples:
      warpcount schema > warpcount.schema.json
      warpcount schema count
    """
    click.echo(schema_text(result), nl=False)
