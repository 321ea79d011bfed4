"""The annotation desk in the browser: a Streamlit component, and the routes that it talks to."""
