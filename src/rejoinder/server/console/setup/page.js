// Set-up: where each step stands, and which is next.

import { latestOnly } from "../client/latest.js";
import { get } from "../common/api.js";
import { $, $$, fill } from "../common/dom.js";
import { onFinished } from "../common/jobs.js";
import { failure, note } from "../common/notices.js";
import { counted } from "../common/words.js";
import * as articles from "./articles.js";
import * as desk from "./desk.js";
import * as erasing from "./erasing.js";
import { showFraming } from "./framing.js";
import * as importing from "./importing.js";
import { when } from "./schedule.js";
import { showSharing } from "./sharing.js";
import { showTeam } from "./team.js";
import { isTrainingDue, showTraining } from "./training.js";

const SAMPLE =
  "These conversations are an invented sample. Import your own and train, and they take its place.";
const BUSY_POLL_MILLISECONDS = 2000;
const IDLE_POLL_MILLISECONDS = 30000;
const latest = latestOnly();
const latestStatus = latestOnly();
let timer;

export function show() {
  const parts = [showTeam(), articles.showArticles(), desk.showDesks()];
  const all = Promise.all([get("status"), get("rules"), ...parts]);
  return latest(all, ([status, rules]) => render(status, rules), failed);
}

/** Mark the link to this page while the schedule is failing, so that any page shows it. */
export function flagFailure({ schedule }) {
  const link = document.querySelector("nav a[href='#setup']");
  const isFailing = Boolean(schedule?.pull.is_failing || schedule?.train.is_failing);
  link.classList.toggle("is-failing", isFailing);
  link.title = isFailing ? "A scheduled pull or training has failed" : "";
}

const failed = (error) => fill($("setup-note"), failure(error, show));

function render(status, rules) {
  showSharing(status.inboxes, rules.open_inboxes);
  showFraming(rules.frame_origins);
  showSteps(status);
}

/** Follow the schedule while the page is open. This leaves the forms as they are. */
function refresh() {
  if (!$("setup-page").hidden) latestStatus(get("status"), showSteps, failed);
}

function showSteps(status) {
  const { conversations, is_sample, model, templates, freshness, schedule } = status;
  const total = Object.values(templates).reduce((sum, count) => sum + count, 0);
  fill($("setup-note"), is_sample && conversations > 0 && note("plain", SAMPLE));
  step("import", conversations > 0 && counted(conversations, "conversation"));
  step("desk", schedule && desk.titleOf(schedule.desk), !schedule?.pull.is_failing);
  step("articles", status.articles > 0 && counted(status.articles, "article"));
  const trained = model && freshness.trained && `Trained ${when(freshness.trained)}`;
  step("train", trained, !isTrainingDue(status));
  step("mine", total > 0 && counted(total, "template"));
  // Past answers are enough to mine, and a refusal says what to do.
  for (const button of $$("#setup-page button[data-starts]")) {
    button.disabled = !conversations;
    const isNext = !button.closest(".is-done, .is-optional, .note");
    button.classList.toggle("primary", conversations > 0 && isNext);
  }
  desk.showSchedule(schedule);
  showTraining(status);
  flagFailure(status);
  clearTimeout(timer);
  if (!schedule) return;
  const isBusy = [schedule.pull, schedule.train].some(
    ({ is_running, next }) => is_running || (next && new Date(next) <= Date.now()),
  );
  timer = setTimeout(refresh, isBusy ? BUSY_POLL_MILLISECONDS : IDLE_POLL_MILLISECONDS);
}

/** A step is done once it has a `standing`, unless it needs doing again. */
function step(name, standing, isCurrent = true) {
  const section = $(`${name}-step`);
  section.classList.toggle("is-done", Boolean(standing) && isCurrent);
  section.querySelector("[data-standing]").textContent = standing || "";
  section.querySelector("[data-onward]")?.toggleAttribute("hidden", !standing);
}

importing.events.addEventListener("imported", async () => {
  await show();
  $("train-step").querySelector(".buttons > [data-starts]").focus();
});
erasing.events.addEventListener("erased", show);
articles.events.addEventListener("changed", show);
desk.events.addEventListener("changed", refresh);
for (const kind of ["train", "clean", "mine"]) onFinished(kind, show);
