"""Streamlit's own OIDC login, used only to learn who someone is.

`st.login` and `st.user` need the websocket, which is closed to strangers. So this calls the functions
behind those two, and Streamlit is held to one minor version.
"""

import json

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from streamlit.user_info import generate_login_redirect_url
from streamlit.web.server.starlette import starlette_auth_routes
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME

from db.errors import Forbidden

PATHS = frozenset({"/auth/login", "/oauth2callback"})


def is_configured() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def login_url() -> str:
    return generate_login_redirect_url("default")


def vouched_email(request: Request) -> str | None:
    """The address that the provider vouched for, if the visitor has just come back from it."""
    cookie = is_configured() and starlette_auth_routes._get_cookie_value_from_request(
        request, USER_COOKIE_NAME
    )
    if not cookie:
        return None
    claims = json.loads(cookie)
    if not claims.get("email") or claims.get("email_verified") not in (True, "true"):
        raise Forbidden("Your provider did not confirm an email address. Ask the owner for a sign-in link.")
    return str(claims["email"])


def forget(request: Request, response: Response) -> Response:
    """Streamlit's cookie cannot be revoked, so it is dropped as soon as it has been read."""
    if is_configured():
        starlette_auth_routes._clear_auth_cookie(response, request)
    return response
