"""The web application: Streamlit's pages and the desk's routes, all behind the sign-in gate."""

import streamlit as st
from starlette.middleware import Middleware

from pages import shell
from pages.desk import routes as desk
from pages.web import routes, settings, upkeep
from pages.web.gate import Gate

settings.apply()
# With a function as the entry point, Streamlit never serves the files in pages/ by itself.
app = st.App(
    shell.main,
    routes=[*routes.ROUTES, *desk.ROUTES],
    middleware=[Middleware(Gate)],
    lifespan=upkeep.lifespan,
)
