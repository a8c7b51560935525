// Long work on the server. A [data-starts] button starts it, and each [data-job] box follows it.

import { get, post } from "./api.js";
import { $$, el, fill } from "./dom.js";
import { failure, note, toast, withCode } from "./notices.js";
import { counted, number, percent } from "./words.js";

const POLL_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 3000;
const KINDS = {
  train: { path: "train", doing: "Training", done: trained },
  generator: { doing: "Training a generator", done: () => null }, // Only the API starts one.
  mine: { path: "templates/mine", doing: "Mining templates", done: mined },
  report: { path: "report", doing: "Making the report", done: () => null },
  clean: { path: "clean", doing: "Cleaning the history", done: cleaned },
};
const finished = new EventTarget();
let busyWith = null;

export const onFinished = (kind, action) =>
  finished.addEventListener(kind, ({ detail }) => action(detail));

/** The server remembers its jobs, so a page that was reloaded picks up where it was. */
export async function followJobs() {
  document.addEventListener("click", ({ target }) => {
    const kind = target.closest("[data-starts]")?.dataset.starts;
    if (kind) start(kind);
  });
  const [latest] = (await get("jobs")).jobs;
  if (latest && latest.state !== "done") follow(latest);
}

async function start(kind, options = {}) {
  if (busyWith) return toast(`${KINDS[busyWith].doing} is under way. Wait for it to finish.`);
  show(kind, progress(kind, { stage: "Starting", share: 0 }));
  setBusy(kind);
  try {
    follow(await post(KINDS[kind].path, options));
  } catch (error) {
    setBusy(null);
    show(kind, () => failure(error));
  }
}

async function follow(job) {
  const kind = job.generator ? "generator" : job.kind;
  setBusy(kind);
  while (job.state === "running") {
    show(kind, progress(kind, job));
    await pause(POLL_MILLISECONDS);
    try {
      job = await get(`jobs/${job.id}`);
    } catch (error) {
      if (error.status === 404) {
        job = { state: "failed", message: "The server was restarted meanwhile. Start again." };
      } else {
        show(kind, () => failure(error));
        await pause(RETRY_MILLISECONDS);
      }
    }
  }
  setBusy(null);
  if (job.state === "failed") {
    const message = `${KINDS[kind].doing} failed. ${job.message}`;
    return show(kind, () => failure({ message, code: job.code }));
  }
  show(kind, () => KINDS[kind].done(job.result));
  finished.dispatchEvent(new CustomEvent(kind, { detail: job.result }));
}

function show(kind, content) {
  for (const box of $$(`[data-job=${kind}]`)) {
    const next = content(box);
    if (next !== box.firstChild) fill(box, next);
  }
}

/** The bar stays in place from one reading to the next, so that it moves smoothly. */
function progress(kind, { stage, share }) {
  return (box) => {
    const { doing } = KINDS[kind];
    const view =
      box.querySelector(".job") ??
      el("div.job", { ariaLive: "off" }, el("p.aside"), el("progress", { ariaLabel: doing }));
    const [label, bar] = view.children;
    fill(
      label,
      el("span", `${doing}: ${(stage || "Starting").toLowerCase()}`),
      share > 0 && el("span", percent(share)),
    );
    if (share > 0) bar.value = share;
    else bar.removeAttribute("value");
    return view;
  };
}

function trained({ version, conversations, held_out, replies, index, refusal }) {
  const indexed = `Past answers that it can find: ${number(index?.answers ?? 0)}.`;
  if (refusal)
    return note("warning", el("p", `There is too little history for suggestions. ${indexed}`));
  if (version) {
    const others = held_out
      ? ` Another ${number(held_out)} were held out, to check it against the model before.`
      : "";
    const learned = `Trained on ${counted(conversations, "conversation")}.${others}`;
    return note("good", `${learned} Replies that it can suggest: ${number(replies)}. ${indexed}`);
  }
  return note(
    "warning",
    el("p", "The new model was significantly worse, so the one in use stays."),
    forceButton(),
  );
}

export const forceButton = () =>
  el("button", { onclick: () => start("train", { force: true }) }, "Train and use it anyway");

function mined({ templates, proposals }) {
  const found = `${counted(templates, "template")} and ${counted(proposals, "proposal")}`;
  return note("good", `Mining has finished, and found ${found}.`);
}

function cleaned({ conversations, changed, messages, masked, ids, notices }) {
  const all = counted(conversations, "conversation");
  const outcome = changed
    ? [
        `Changed ${number(changed)} of ${all}. Train again, since the model knows only the old text.`,
        `Messages with another text: ${number(messages)}. With a secret newly masked: ${number(masked)}.`,
        `Changed: ${ids.join(", ")}${changed > ids.length ? " and others" : ""}.`,
      ]
    : [`Nothing changed in ${all}.`];
  const warnings = notices.map((notice) => note("warning", withCode(notice)));
  return [note("good", outcome.map((line) => el("p", line))), warnings];
}

function setBusy(kind) {
  busyWith = kind;
  for (const button of $$("[data-starts]")) button.ariaDisabled = kind && "true";
}

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
