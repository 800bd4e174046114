// The node itself: its totals, its GitHub quota, its troubles, and what it tells agents.

import { element } from "./dom.js";
import { span, until } from "./time.js";

/**
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
export function count(number, one, many) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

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
export function notice(...words) {
  return element("p", { class: "notice" }, ...words);
}

/** @param {Status} status */
export function troubles({ store_error, damaged_records, github }) {
  return [
    store_error && notice(`The store cannot write: ${store_error}`),
    damaged_records > 0 && notice(`${count(damaged_records, "stored record is", "stored records are")} damaged.`),
    ...github.flatMap(({ host, paused_until, slowed_to_seconds, last_error }) => [
      paused_until
        ? notice(`${host} is rate limiting. Reads resume `, until(paused_until), ", and no watch ends because of it.")
        : last_error && notice(`The last request to ${host} failed: ${last_error}`),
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

export function emptyState() {
  return element(
    "div",
    { class: "card empty", "data-key": " empty" },
    element("h3", {}, "Nothing is being watched"),
    element(
      "p",
      {},
      "Run ",
      element("code", {}, "wakeful setup"),
      " once, then say to your agent: “tell me when CI is done”.",
    ),
    element("p", {}, "You can also paste a URL above. To see a wake now, run:"),
    element("pre", {}, "wakeful watch timer 10s --thread demo"),
  );
}
