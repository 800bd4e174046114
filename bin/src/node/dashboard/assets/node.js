// The node itself: its totals, its GitHub quota, its troubles, and what it tells agents.

import { LoggedOut } from "./api.js";
import { element } from "./dom.js";
import { span, until } from "./time.js";
import { count, prose } from "./words.js";

export const DEMO_THREAD = "demo";

/** @param {GitHubStatus} github */
export function quota({ host, limit, remaining, resets_at, points }) {
  if (limit === null || remaining === null) return null;
  const levels = { max: `${limit}`, low: `${limit / 10}`, high: `${limit / 4}`, optimum: `${limit}` };
  return element(
    "p",
    { title: `wakeful has spent ${count(points, "point", "points")} since it started` },
    element("meter", { value: `${remaining}`, ...levels, "aria-label": `Quota left on ${host}` }),
    `${host}: ${remaining.toLocaleString("en")} of ${count(limit, "point", "points")} left`,
    resets_at && element("span", {}, ", resets ", until(resets_at)),
  );
}

/** @param {...Child} words */
function notice(...words) {
  return element("p", { class: "notice" }, ...words);
}

/** @param {Error} why */
export function lostNotice(why) {
  if (why instanceof LoggedOut) return notice(prose("This browser is not logged in. Run `wakeful ui` for a new link."));
  const mend = "This page keeps trying. If the node is not running, `wakeful ui` starts it.";
  return notice(element("b", {}, "Not live: "), prose(`${why.message}. ${mend}`));
}

/**
 * @param {Status} status
 * @param {string} now
 */
export function troubles({ store_error, damaged_records, github, watches }, now) {
  // With nothing watched, no later request will come to clear a trouble with GitHub.
  const servers = watches > 0 ? github : [];
  return [
    store_error && notice("The store cannot write: ", prose(store_error)),
    damaged_records > 0 && notice(`${count(damaged_records, "stored record is", "stored records are")} damaged.`),
    ...servers.flatMap(({ host, paused_until, slowed_to_seconds, last_error }) => [
      paused_until && Date.parse(paused_until) > Date.parse(now)
        ? notice(`${host} is rate limiting. Reads resume `, until(paused_until), ", and no watch ends because of it.")
        : last_error && notice(`The last request to ${host} failed: `, prose(last_error)),
      slowed_to_seconds
        ? notice(`Quota is short on ${host}: quiet watches look every ${span(slowed_to_seconds)}.`)
        : null,
    ]),
  ];
}

/** @param {About} about */
export function agentView({ version, instructions, tools }) {
  const tool = (/** @type {Tool} */ { name, description, input_schema }) =>
    element(
      "details",
      {},
      element("summary", {}, element("code", {}, name), " ", description),
      element("pre", {}, JSON.stringify(input_schema, null, 2)),
    );
  return [
    element("h3", {}, `Instructions from wakeful ${version}`),
    element("pre", {}, instructions),
    element("h3", {}, "Tools"),
    ...tools.map(tool),
  ];
}

/** @param {string} title */
export function firstSteps(title) {
  const step = (/** @type {string} */ words, /** @type {string} */ command) =>
    element("li", {}, element("p", {}, words), element("pre", {}, command));
  return element(
    "div",
    { class: "card empty", "data-key": " empty" },
    element("h3", {}, title),
    element(
      "ol",
      {},
      step(
        "See a first wake. Run this in a terminal: the watch appears here, and five seconds later the terminal prints its wake.",
        `wakeful watch timer 5s --thread ${DEMO_THREAD} --wait`,
      ),
      step("Connect your agent, and then start a new session of it.", "wakeful setup"),
      step(
        "Say this to the agent. It ends its turn, and is woken a minute later.",
        "Use wakeful to wake yourself in one minute.",
      ),
    ),
  );
}
