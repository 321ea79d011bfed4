"""litellm, set up to make exactly the one request that it is asked for. Importing this takes seconds.

`acompletion` translates for any provider. OpenAI's own format needs no translation, so it takes litellm's
pass-through route, which skips the price lookups and log records that are most of `acompletion`'s CPU time.
"""

import atexit
import gc
import json
import logging
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any

# litellm reads these as it is imported. Without them it fetches lists from GitHub and loads `.env` files.
for _flag in (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
):
    os.environ.setdefault(f"LITELLM_LOCAL_{_flag}", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import httpx  # noqa: E402
import litellm  # noqa: E402
import openai  # noqa: E402
from litellm.llms.base_llm.chat.transformation import BaseLLMException  # noqa: E402
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler  # noqa: E402
from litellm.llms.vllm.passthrough.transformation import VLLMPassthroughConfig  # noqa: E402

from db.errors import EvenhandError  # noqa: E402
from judging.calls import keys, prices  # noqa: E402
from judging.calls.request import Message, ModelSpec  # noqa: E402

# Collecting litellm's objects one by one would hold up every exit.
atexit.register(gc.freeze)
litellm.suppress_debug_info = True
# Its warnings quote provider errors, which can quote the key.
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier", UserWarning)

OPENAI_FORMAT = ("openai", "hosted_vllm")
OPENAI_URL = "https://api.openai.com/v1"
NO_KEY = "none"
# The pacer ends a call long before this.
_TIMEOUT = 24 * 3600.0


class Refusal(Exception):
    """An error from the provider, or from litellm on its behalf."""

    def __init__(self, status: int, text: str, headers: Mapping[str, str] | None = None) -> None:
        self.status, self.text, self.headers = status, text, headers or {}


class Translated:
    """Any provider, through `acompletion`."""

    # They all share litellm's clients, so the last one closes them.
    _open = 0

    def __init__(self, model: ModelSpec, provider: str, key: str | None) -> None:
        Translated._open += 1
        self._options: dict[str, Any] = {"model": model.name, "api_base": model.api_base, "api_key": key}
        # A cached response would turn three repeats into one request, and jitter into zero.
        self._options |= {"caching": False, "max_retries": 0, "num_retries": 0, "drop_params": False}
        if provider == "anthropic":
            # Other providers cache a shared prefix by themselves.
            self._options["cache_control_injection_points"] = [{"location": "message", "role": "system"}]

    async def complete(self, messages: list[Message], parameters: Mapping[str, Any]) -> Any:
        copies = [dict(message) for message in messages]
        try:
            response: Any = await litellm.acompletion(
                messages=copies, timeout=_TIMEOUT, **self._options, **parameters
            )
        except (openai.OpenAIError, BaseLLMException) as error:
            raise _refusal(error) from None
        return response.model_dump(warnings=False)

    async def close(self) -> None:
        Translated._open -= 1
        if not Translated._open:
            await litellm.close_litellm_async_clients()


class Relayed:
    """A server that speaks OpenAI's chat format, through the pass-through route."""

    def __init__(self, name: str, provider: str, url: str, key: str) -> None:
        self._name, self._provider = name, provider
        self._mapped: dict[tuple[str, ...], dict[str, Any]] = {}
        # A redirect would take the prompt to a place that nobody chose.
        self._client = AsyncHTTPHandler(timeout=httpx.Timeout(_TIMEOUT, connect=15), follow_redirects=False)
        self._options: dict[str, Any] = {
            "method": "POST",
            "endpoint": "chat/completions",
            "model": f"openai/{name}",
            "api_base": url,
            "api_key": key,
            "provider_config": VLLMPassthroughConfig(),
            "client": self._client,
            "caching": False,
            "num_retries": 0,
        }

    async def complete(self, messages: list[Message], parameters: Mapping[str, Any]) -> Any:
        try:
            body = {"model": self._name, "messages": messages, **self._wire_parameters(parameters)}
            response: Any = await litellm.allm_passthrough_route(json=body, **self._options)
        except httpx.HTTPStatusError as error:
            failed = error.response
            raise Refusal(
                failed.status_code, failed.text or f"HTTP {failed.status_code}", failed.headers
            ) from None
        except (openai.OpenAIError, BaseLLMException, httpx.HTTPError) as error:
            raise _refusal(error) from None
        try:
            return json.loads(response.content)
        except (ValueError, RecursionError):
            raise Refusal(502, "The reply is not JSON. Is this an OpenAI-compatible endpoint?") from None

    def _wire_parameters(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """litellm knows, say, which models want `max_completion_tokens`."""
        names = tuple(parameters)
        if names not in self._mapped:
            mapped = litellm.get_optional_params(
                model=self._name,
                custom_llm_provider=self._provider,
                drop_params=False,
                allowed_openai_params=["reasoning_effort"] if "reasoning_effort" in parameters else None,
                **parameters,
            )
            self._mapped[names] = {name: mapped[name] for name in mapped.keys() - {"extra_body", "stream"}}
        return self._mapped[names]

    async def close(self) -> None:
        await self._client.close()


def connect(model: ModelSpec, trusted: bool) -> Translated | Relayed:
    """An endpoint that is not `trusted` gets no key."""
    try:
        name, provider, own_key, _ = litellm.get_llm_provider(model.name)
    except openai.OpenAIError:
        raise EvenhandError(
            f"litellm knows no provider for {model.name!r}. Put the provider first, as in anthropic/MODEL; "
            "an OpenAI-compatible server is openai/MODEL with its endpoint."
        ) from None
    if provider in OPENAI_FORMAT and provider == prices.provider_of(model.name):
        url = model.api_base or keys.configured_endpoint(model)
        key = os.environ.get(keys.key_variable(model), "").strip() if trusted else ""
        if not (key.isascii() and key.isprintable()):
            raise EvenhandError(f"{keys.key_variable(model)} holds a character that no key has.")
        if url is None and provider == "openai":
            if not key:
                raise EvenhandError(f"{model.name} needs a key. Set {keys.key_variable(model)}.")
            url = OPENAI_URL
        if url and not (key and provider == "openai" and _needs_translation(model)):
            return Relayed(name, provider, url, key or NO_KEY)
    if not trusted:
        # Other providers' clients find credentials in many places, so there is no sure way to send none.
        raise EvenhandError(
            f"The key for {provider} is not sent to {model.api_base}, which was not chosen on this machine. "
            f"Start this from the command line, or set {provider.upper()}_API_BASE to that address."
        )
    # Such a provider would be sent OPENAI_API_KEY when its own key is not set.
    borrows = provider in litellm.openai_compatible_providers and not provider.startswith("azure")
    has_none = not (own_key or os.environ.get(keys.key_variable(model)))
    return Translated(model, provider, NO_KEY if borrows and has_none else None)


def _needs_translation(model: ModelSpec) -> bool:
    other_api = prices.listing(model.name).get("mode", "chat") != "chat" or "/responses/" in model.name
    return other_api or "OPENAI_ORGANIZATION" in os.environ


def _refusal(error: Exception) -> Refusal:
    text = re.sub(r" ssl:<.*?>", "", str(getattr(error, "message", "") or error)) or type(error).__name__
    if isinstance(error, litellm.ContextWindowExceededError):
        return Refusal(413, text)
    headers = getattr(error, "litellm_response_headers", None) or getattr(error, "headers", None)
    return Refusal(getattr(error, "status_code", None) or 500, text, headers)
