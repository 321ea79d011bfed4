// Calls to the desk's routes.

const TIMEOUT_MS = 30_000;

/** Returns call(name, fields), which resolves to the reply or throws an Error worded for the rater. */
export function connect({ study, rater, desk }) {
  return async (name, fields = {}, options = {}) => {
    let response, reply;
    try {
      response = await fetch(`/desk/${name}`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ study, rater, desk, ...fields }),
        signal: AbortSignal.timeout(TIMEOUT_MS),
        ...options,
      });
      reply = await response.json();
    } catch {
      throw new Error("The server cannot be reached.");
    }
    if (!response.ok) throw new Error(reply?.error ?? `The server answered ${response.status}.`);
    return reply;
  };
}
