"""Streamlit's options. They are set here, over any config file, because privacy depends on some."""

from streamlit.web.bootstrap import load_config_options

MAX_UPLOAD_MB = 1024

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.enableAgentApi": False,
    "server.baseUrlPath": "",
    "server.maxUploadSize": MAX_UPLOAD_MB,
    "global.developmentMode": False,
    "client.showErrorDetails": "type",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "runner.magicEnabled": False,
    "theme.baseFontSize": 15,
    "theme.headingFontSizes": ["1.75rem", "1.35rem", "1.15rem"],
    "theme.light.primaryColor": "#0f766e",
    "theme.dark.primaryColor": "#14a394",
}


def apply() -> None:
    load_config_options(_OPTIONS)
