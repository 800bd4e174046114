// The node's API, and the token for it.

const TOKEN = "wakeful-token";
const PATIENCE_MS = 30_000;

/** The node does not know this browser. */
export class LoggedOut extends Error {}

/** Trades a link's code for the token, and takes the code out of the address bar. */
export async function logIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("login");
  if (!code) return;
  history.replaceState(null, "", `/${location.search}`);
  // An old link must not log out a browser that has the token already.
  const answer = await ask("login", { code }).catch(() => null);
  if (answer) localStorage.setItem(TOKEN, answer.token);
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export async function ask(path, body) {
  const sent = body ? { method: "POST", body: JSON.stringify(body), keepalive: true } : {};
  return (await request(path, { ...sent, signal: AbortSignal.timeout(PATIENCE_MS) })).json();
}

/**
 * @param {string} search
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Frame>}
 */
export async function* frames(search, limit, signal) {
  const response = await request(`live?${new URLSearchParams({ search, limit: `${limit}` })}`, { signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  // A broken connection ends the feed as a closed one does.
  const read = () => reader?.read().catch(() => undefined);
  for (let chunk = await read(); chunk && !chunk.done; chunk = await read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "content-type": "application/json" };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("the node does not answer");
  });
  if (response.ok) return response;
  if (response.status === 401) throw new LoggedOut("this browser is not logged in");
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.error.message ?? `the node answered ${response.status}`);
}
