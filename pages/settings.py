"""Streamlit's options, and the single sign-on settings in its secrets file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st

_OPTIONS = {
    "BROWSER_GATHER_USAGE_STATS": "false",
    "SERVER_HEADLESS": "true",
    "SERVER_FILE_WATCHER_TYPE": "none",
    "SERVER_ENABLE_AGENT_API": "false",
    "SERVER_BASE_URL_PATH": "/",
    "SERVER_MAX_UPLOAD_SIZE": "1024",
    "GLOBAL_DEVELOPMENT_MODE": "false",
    # At a lower level Streamlit turns the access log back on, sign-in links included.
    "LOGGER_LEVEL": "warning",
    # Rich would print a page's error past the log, which removes keys.
    "LOGGER_ENABLE_RICH": "false",
    # Otherwise a quick second event ends the run that holds the first, and a click is lost.
    "RUNNER_FAST_RERUNS": "false",
    # A full collection after every tick of every live page would be most of the server's work.
    "RUNNER_POST_SCRIPT_GC": "false",
    "CLIENT_SHOW_ERROR_DETAILS": "type",
    "CLIENT_SHOW_ERROR_LINKS": "false",
    "CLIENT_TOOLBAR_MODE": "viewer",
    "THEME_BASE_FONT_SIZE": "15",
    "THEME_HEADING_FONT_SIZES": '["1.75rem", "1.35rem", "1.15rem"]',
    "THEME_LIGHT_PRIMARY_COLOR": "#0f766e",
    "THEME_DARK_PRIMARY_COLOR": "#14a394",
}


def apply() -> None:
    """Set the options in the environment, which outranks any config file: privacy depends on some."""
    os.environ.update({f"STREAMLIT_{name}": value for name, value in _OPTIONS.items()})


def oidc() -> Mapping[str, Any]:
    """The `[auth]` section of secrets.toml. Empty when single sign-on is off."""
    has_secrets = any(Path(name).exists() for name in st.get_option("secrets.files"))
    return st.secrets.get("auth", {}) if has_secrets else {}
