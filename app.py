"""The web application: Streamlit's pages and the desk's routes, all behind the sign-in gate."""

import importlib.util

import streamlit as st
from starlette.middleware import Middleware

from pages import shell
from pages.web import routes, settings
from pages.web.gate import Gate

DESK = []
if importlib.util.find_spec("pages.desk") and importlib.util.find_spec("pages.desk.routes"):
    from pages.desk.routes import ROUTES as DESK

settings.apply()
# With a function as the entry point, Streamlit never serves the files in pages/ by itself.
app = st.App(shell.main, routes=[*routes.ROUTES, *DESK], middleware=[Middleware(Gate)])
