// One watch: what it is, what it last saw, and when it looks next.

import { element, link } from "./dom.js";
import { stopState } from "./stops.js";
import { since, span, until } from "./time.js";
import { isolated, prose } from "./words.js";

/** @type {Record<string, string>} */
const KINDS = {
  pr: "PR",
  ci: "CI",
  cmd: "Command",
  output: "Output",
  ticket: "Ticket",
  timer: "Timer",
  run: "Run",
  pid: "Process",
  deploy: "Deploy",
  release: "Release",
  signal: "Signal",
};

/** @type {Record<string, [tone: string, words: string]>} */
const MERGES = { ready: ["passed", "Ready to merge"], blocked: ["", "Blocked"], queued: ["running", "In the queue"] };

const STOPS = {
  watching: { action: "cancel", words: "Stop", name: "Stop watching" },
  stopping: { action: "undo", words: "Undo", name: "Undo, and keep watching" },
  stopped: { action: "", words: "Stopped", name: "Stopped watching" },
};

/**
 * @param {Watch} watch
 * @param {string | undefined} concern Why it needs attention.
 */
export function watchRow(watch, concern) {
  const { title, directory, missing_variables } = watch.current;
  const isPending = watch.state === "pending";
  const isNews = concern && (isPending || concern !== outcome(watch)[1]);
  return element(
    "li",
    { class: `watch ${isPending ? stopState(watch.id) : "ended"}`, "data-key": watch.id, tabindex: "-1" },
    element("span", { class: "kind" }, KINDS[watch.kind] ?? watch.kind),
    element(
      "div",
      { class: "what" },
      element(
        "p",
        { class: "target" },
        ...target(watch),
        isNews && element("span", { class: "chip failed concern" }, concern),
      ),
      title && element("p", {}, isolated(title)),
      isPending ? seen(watch) : ending(watch),
      isPending && watch.last_error && element("p", { class: "error" }, prose(watch.last_error)),
      directory && element("p", { class: "note" }, "In ", isolated(directory)),
      missing_variables && element("p", { class: "note" }, `Lacks since a restart: ${missing_variables.join(", ")}`),
      isLingering(watch) && element("p", { class: "note" }, "Minor news is held a while, in case more comes."),
      isPending && ignored(watch),
      isPending && watch.note && element("p", { class: "note" }, "Note: ", isolated(watch.note)),
    ),
    element("p", { class: "pace" }, ...(isPending ? pace(watch) : [watch.ended_at && since(watch.ended_at)])),
    isPending && stopButton(watch),
  );
}

/** @param {Watch} watch */
function target({ kind, target, label }) {
  if (["cmd", "output", "run"].includes(kind)) {
    return [
      element("code", { tabindex: target.length > 200 && "0" }, target),
      !["a command", "a command's output", "a long command"].includes(label) && minor(prose(label)),
    ];
  }
  const repository = /^https?:\/\/(?:github\.com\/|([^/]+\/))([^/]+\/[^/#]+)/.exec(target);
  return [link(target, prose(label)), repository && minor((repository[1] ?? "") + repository[2])];
}

/** @param {Child} words */
function minor(words) {
  return element("span", { class: "minor" }, words);
}

/** @param {Watch} watch */
function seen({ current: { counts, summary, merge, blockers } }) {
  /** @type {[number | undefined, string, string][]} */
  const tallies = [
    [counts?.failed, "failed", "✕"],
    [counts?.pending, "running", "●"],
    [counts?.passed, "passed", "✓"],
  ];
  const marks = tallies.flatMap(([count, state, sign]) =>
    count ? element("span", { class: `chip ${state}` }, `${sign} ${count} ${state}`) : [],
  );
  return element("p", { class: "seen" }, ...marks, merge && mergeChip(merge, blockers ?? []), prose(summary));
}

/**
 * @param {string} merge
 * @param {string[]} blockers
 */
function mergeChip(merge, blockers) {
  const [tone, words] = MERGES[merge] ?? ["", "Merge state unknown"];
  const causes = blockers.join(", ").replaceAll("_", " ");
  return element("span", { class: `chip merge ${tone}` }, causes ? `${words}: ${causes}` : words);
}

/** @param {Watch} watch */
function isLingering({ delivery }) {
  return delivery?.state === "held" && delivery.why === "lingering";
}

/** @param {Watch} watch */
function ignored({ current: { ignored_remarks: counts } }) {
  if (!counts) return null;
  const reasons = [
    counts.own && `${counts.own} by this account`,
    counts.authors && `${counts.authors} by ignored authors`,
    counts.event_off && `${counts.event_off} with remarks turned off`,
  ];
  return element("p", { class: "note" }, `Remarks ignored: ${reasons.filter(Boolean).join(", ")}`);
}

/** @param {Watch} watch */
function ending(watch) {
  const [tone, words] = outcome(watch);
  return element(
    "p",
    { class: "seen" },
    element("span", { class: `chip ${tone}` }, words),
    watch.reason && prose(watch.reason),
  );
}

/**
 * A watch fires on bad news too, so its state alone does not say how things went.
 * @param {Watch} watch
 * @returns {[tone: string, words: string]}
 */
function outcome({ state, kind, current }) {
  if (state === "cancelled") return ["", state];
  if (state !== "fired") return ["failed", state === "failed" ? "gave up" : state];
  if (current.failed) return ["failed", "failed"];
  if (kind === "ci" && current.checks === "failed") return ["failed", "checks failed"];
  if (kind === "ci" && current.checks === "passed") return ["passed", "checks passed"];
  return ["", state];
}

/** @param {Watch} watch */
function pace({ kind, attached, interval_seconds, next_look, deadline }) {
  if (kind === "timer") return [next_look && element("span", {}, "Fires ", until(next_look))];
  const next = next_look ? [" · next look ", until(next_look)] : [" · paused"];
  const end = attached
    ? ["Watching while the thread runs"]
    : deadline
      ? ["Deadline ", until(deadline)]
      : ["No deadline"];
  // These are noticed as they happen.
  if (["run", "pid", "signal"].includes(kind)) return [element("span", {}, ...end)];
  return [element("span", {}, `Every ${span(interval_seconds ?? 0)}`, ...next), element("span", {}, ...end)];
}

/**
 * One button stops and undoes, so that it keeps its place and the focus.
 * @param {Watch} watch
 */
function stopButton({ id, thread, label }) {
  const { action, words, name } = STOPS[stopState(id)];
  const subject = { "data-action": action, "data-thread": thread, "data-watch": id };
  return element(
    "button",
    { type: "button", class: "stop", "aria-label": `${name} ${label}`, "aria-disabled": !action && "true", ...subject },
    element(
      "svg",
      { viewBox: "0 0 24 24", "aria-hidden": "true" },
      element("path", { class: "open", d: "M2.5 12q9.5-12 19 0-9.5 12-19 0z" }),
      element("circle", { class: "open pupil", cx: "12", cy: "12", r: "2.4" }),
      element("path", { class: "closed", d: "M2.5 10q9.5 10 19 0M6 13l-2 3m8-1v3.5m6-5.5 2 3" }),
    ),
    words,
  );
}
