"""`papilla user`: who may use the dashboard and the API."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from papilla.cli import console
from papilla.cli.console import Result, reports

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

HOST, PORT = "127.0.0.1", 8000
ROLE = click.Choice(["viewer", "editor", "admin"])

name_argument = click.argument("name")
password_option = click.option(
    "--password-stdin",
    is_flag=True,
    help="Read the password from standard input, in place of printing a one-time link.",
)


@click.group()
def user() -> None:
    """Manage the dashboard's users and their API tokens."""


@contextmanager
def _audited(action: str, **details: object) -> Iterator["Session"]:
    from papilla.operations.accounts.audit import record

    with console.open_site().database.write() as session:
        yield session
        record(session, f"{console.author()} (command line)", action, details)


def _read_password() -> str:
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")


def _admit(session: "Session", name: str, password: str | None) -> Result:
    from papilla.operations.accounts import users
    from papilla.schema.users import get_user
    from papilla.web.settings import WebSettings

    row = get_user(session, name)
    link: str | None = WebSettings.load().link(
        f"http://{HOST}:{PORT}", users.reset_user(session, row)
    )
    if password is not None:
        users.set_password(session, row, password)
        link = None
    return users.describe_user(row) | {"link": link}


def _admission_lines(result: Result) -> Iterator[str]:
    who = "{user} ({role})".format(**result)
    if result["link"]:
        yield f"{who} chooses a password at this link, which works once:"
        yield f"  {result['link']}"
    else:
        yield f"{who} can log in."


@user.command()
@name_argument
@click.option("--role", type=ROLE, default="viewer", show_default=True)
@password_option
@reports(_admission_lines)
def add(name: str, role: str, password_stdin: bool) -> Result:
    """Add a user. Viewers look, editors also change, and admins also manage access."""
    from papilla.operations.accounts.users import add_user

    password = _read_password() if password_stdin else None
    with _audited("add user", name=name, role=role) as session:
        return _admit(session, add_user(session, name, role).name, password)


@user.command()
@name_argument
@password_option
@reports(_admission_lines)
def reset(name: str, password_stdin: bool) -> Result:
    """Replace a lost password, and end the user's sessions and tokens."""
    password = _read_password() if password_stdin else None
    with _audited("reset user", name=name) as session:
        return _admit(session, name, password)


@user.command("list")
@reports(lambda result: console.table_lines(result["users"], "There are no users."))
def list_() -> Result:
    """List the users."""
    from papilla.operations.accounts.users import list_users

    with console.open_site().database.read() as session:
        return {"users": list_users(session)}


@user.command("role")
@name_argument
@click.argument("role", type=ROLE)
@reports("{user} has the {role} role.")
def role_(name: str, role: str) -> Result:
    """Change a user's role."""
    from papilla.operations.accounts import users
    from papilla.schema.users import get_user

    with _audited("set role", name=name, role=role) as session:
        users.set_role(session, row := get_user(session, name), role)
        return users.describe_user(row)


@user.command()
@name_argument
@reports("Removed {user}.")
def remove(name: str) -> Result:
    """Remove a user, with their sessions and tokens."""
    from papilla.operations.accounts.users import remove_user
    from papilla.schema.users import get_user

    with _audited("remove user", name=name) as session:
        remove_user(session, get_user(session, name))
    return {"user": name}


@user.command()
@name_argument
@click.option("--purpose", default="command line", help="What the token is listed as.")
@click.option("--days", type=click.IntRange(1, 3650), help="Until it expires.  [default: never]")
@reports("{token}")
def token(name: str, purpose: str, days: int | None) -> Result:
    """Print a new API token with the user's role. It cannot be shown again."""
    from papilla.operations.accounts.credentials import issue_token
    from papilla.schema.users import get_user

    with _audited("add token", user=name, name=purpose) as session:
        return issue_token(session, get_user(session, name), purpose, days)


@user.command()
@name_argument
@reports(lambda result: console.table_lines(result["tokens"], "There are no tokens."))
def tokens(name: str) -> Result:
    """List a user's API tokens."""
    from papilla.operations.accounts.credentials import list_tokens
    from papilla.schema.users import get_user

    with console.open_site().database.read() as session:
        return {"tokens": list_tokens(session, get_user(session, name))}


@user.command()
@name_argument
@click.argument("token_id", type=click.IntRange(1, 2**62), metavar="ID")
@reports("Revoked token {id}.")
def revoke(name: str, token_id: int) -> Result:
    """End one of a user's API tokens."""
    from papilla.operations.accounts.credentials import revoke_token
    from papilla.schema.users import get_user

    with _audited("revoke token", user=name, token_id=token_id) as session:
        revoke_token(session, get_user(session, name), token_id)
    return {"id": token_id}
